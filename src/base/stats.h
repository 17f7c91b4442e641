/* The distributions that intervals and verdicts need. */
#pragma once

/** P(T <= t) for Student's t with @freedom degrees of freedom, which need not be whole. */
double sm_student_cdf(double t, double freedom);

/** Its inverse, for @probability from 0.5 up. */
double sm_student_quantile(double probability, double freedom);

/** The inverse of the gamma distribution's cumulative function, with scale 1. */
double sm_gamma_quantile(double probability, double shape);
