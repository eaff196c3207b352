"""What a record shows beside the verdict. None of it changes one."""
