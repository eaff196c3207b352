"""What will be measured, and on which rows. All of it is settled before any score is seen."""
