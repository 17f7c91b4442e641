/* Rewords messages as the public API does. Each ends with a NUL. */
#include <stdio.h>

#include "api/wording.h"

int main(void)
{
	SM_AUTO_FREE char *message = NULL;
	size_t size = 0;

	while (getdelim(&message, &size, 0, stdin) > 0) {
		SM_SCOPED(sm_buf) out = { 0 };

		sm_api_reword(&out, message);
		fwrite(sm_buf_text(&out), 1, out.size + 1, stdout);
	}
	return 0;
}
