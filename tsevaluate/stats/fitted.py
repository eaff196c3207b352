"""Every constant of the tests that was fitted, and not derived, with what it was fitted to.

The commands named are under `python -m benchmarks.calibration`, and docs/calibration.md has their results.
"""

# Chosen from a grid on the first half of the real panels (`real`): the most power, with false accepts of at most 3% on
# average and 5% on any panel. The second half was used only to check that a choice held there too.

# A gain drifts with conditions, and a short record may lie within one spell. So the margin of a 95% interval grows, in
# quadrature, by these shares of the better model's loss and of its standard deviation between origins, over √origins.
DRIFT_OF_LOSS = 0.07
DRIFT_OF_SPREAD = 0.6
DRIFT_PER_OVERLAP = 0.75  # the variance of drift grows with the overlap to this power; at 0.5, VN2 passed 5%
MOST_DRIFT_WIDENING = 2.5  # times the standard error, so that a small and very steady gain still shows
SHORT_RECORD, LONG_RECORD = 12, 36  # separate windows: the allowance is whole up to the first, and gone by the second
TERMS_WITH_DRIFT = 8  # cosine terms, at the least. Fewer cost power on 12 origins, and more raised false accepts.
FEWEST_FOR_SKEW = 5  # origins. The skewness of fewer is noise, and correcting for it only cost power.
# On a short record, an AR(1) fit cost the steady panels much power and prevented few false accepts. It counts in full
# only where the better model's loss swings between origins by this share of its mean, as one series' does.
UNSTEADY_SWING = 0.4

# Set by convention, then checked on the real panels (`real`) and the simulated ones (`gate`).

OUTLIER_DEVIATIONS = 3.0  # a gain this many robust standard deviations above the median is capped
# One this far above, and also by this share of the better model's loss, counts as the best of the ordinary ones.
DISASTER_DEVIATIONS, DISASTER_SHARE = 6.0, 0.3
# A model is broken at an origin where it trails by the other's whole loss, and by this many of its standard deviations.
BREAKDOWN_DEVIATIONS = 6.0
FEWEST_BROKEN = 6  # separate windows; the fewest whose signs, all alike, pass a sign test at 5%
FEWEST_STILL_BROKEN = 3  # or this many in a row up to the last origin, where an accident is far less likely
STRONG_GROWTH = 4.0  # the largest smoothed loss over the smallest. At 3-fold growth the plain test loses little.
GROWTH_LEVEL = 0.01  # of the F-test which shows that growth is not noise
PERCENTILE_STRICTNESS = 10  # a percentile interval that overrules a studentized one is taken at alpha over this

# Fitted to simulated errors with an autocorrelation of 0.8 (`two_forecasts`, `bootstraps`, `gate`).

# An AR(1) fit at most doubles a variance, or a seasonal gain would pass for a random walk.
LEAST_PERSISTENCE_SHARE = 0.5
FAR_TAIL_DOUBT = 2.25  # standard errors added to an autocorrelation, so that a far tail's further terms stay safe
# A short sample hides its persistence. These, over n, are added to the autocorrelation seen.
PERSISTENCE_MARGIN_OF_RETURNS = 12.0  # on 40 returns; also for the fluctuation test, whose shift hides persistence
PERSISTENCE_MARGIN_OF_GAINS = 4.0  # on one series' 12 to 24 origins; it pays for TERMS_WITH_DRIFT
PERSISTENCE_MARGIN_OF_HITS = 6.0  # a hit keeps only part of the persistence of the error behind it
PERSISTENCE_MARGIN_BESIDE_BOOTSTRAP = 6.0  # less than for the cosine variance alone, since both tests must agree
FEWEST_FOR_PERSISTENCE_MARGIN = 40  # n counts as at least this; in fewer, more caution would leave no power
LEAST_SHARE_WITH_MARGIN = 1 / 3  # with such a margin, the fit may triple a variance
# A block is this many times the length that best estimates an AR(1)'s variance: for one column, and for many at once.
BLOCK_MARGIN, JOINT_BLOCK_MARGIN = 2.0, 1.5
BLOCK_PER_OVERLAP = 1.5  # blocks as short as the overlap let too many false alarms through

# Fitted to simulated costs of 19:1 and extreme quantiles (`gate`). The real panels are scored by MAE, and do not bear
# on them. The allowance for an unseen costly tail is BASE + PER_WINDOW / √windows, up to MOST.
UNSEEN_TAIL_BASE, UNSEEN_TAIL_PER_WINDOW, UNSEEN_TAIL_MOST = 0.5, 5.5, 1.6
