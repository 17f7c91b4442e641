#include "export/flame/figures.h"

#include <math.h>

#include "base/text.h"

void sm_figure(struct sm_buf *out, double value, const char *unit)
{
	if (!isfinite(value))
		sm_buf_puts(out, value > 0 ? "∞" : "–");
	else if (fabs(value) >= 999.5)
		sm_text_quantity(out, value, "count");
	else
		sm_buf_printf(out, value == 0 || fabs(value) >= 99.95 ? "%.0f" : "%#.3g", value);
	if (isfinite(value) && unit[0] == '%')
		sm_buf_putc(out, '%');
}

void sm_figure_estimate(struct sm_buf *out, const struct sm_metric *metric, struct sm_estimate estimate)
{
	sm_figure(out, estimate.value * metric->scale, metric->unit);
	if (!isnan(estimate.low)) {
		sm_buf_puts(out, " (");
		sm_figure(out, estimate.low * metric->scale, metric->unit);
		sm_buf_puts(out, " to ");
		sm_figure(out, estimate.high * metric->scale, metric->unit);
		sm_buf_putc(out, ')');
	}
	if (isnan(estimate.value) && isnan(estimate.low))
		return;
	if (estimate.trust == SM_TRUST_FEW || estimate.trust == SM_TRUST_SMEARED)
		sm_buf_puts(out, estimate.trust == SM_TRUST_FEW ? ", too few samples" : ", smeared");
}
