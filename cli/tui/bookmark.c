#include "tui/bookmark.h"

static struct sm_error *hash_paths(const struct sm_view *view, uint64_t **out)
{
	uint64_t *hashes = *out = calloc(view->rows.count, sizeof(*hashes));

	SM_TRY_ALLOC(hashes);
	for (sm_row_id row = 1; row < view->rows.count; row++) {
		const char *name = sm_view_label(view, row)->name;

		hashes[row] = sm_hash_pair(hashes[view->rows.items[row].parent], sm_hash_bytes(name, strlen(name)));
	}
	return NULL;
}

struct sm_error *cli_bookmark_take(struct cli_bookmark *bookmark, struct cli_pane **taken)
{
	SM_AUTO(cli_pane) *pane = SM_TAKE(*taken);
	SM_AUTO_FREE uint64_t *hashes = NULL;

	if (!pane)
		return NULL;
	cli_bookmark_clear(bookmark);
	SM_TRY(hash_paths(pane->report->view, &hashes));
	for (sm_row_id row = 1; row < pane->report->view->rows.count; row++)
		if (pane->is_open[row])
			SM_TRY(sm_map_put(&bookmark->open, hashes[row], true));
	bookmark->exists = true;
	bookmark->cursor = hashes[cli_pane_row(pane)];
	bookmark->pane = *pane;
	pane->function = (struct sm_buf){ 0 };
	memset(&pane->columns, 0, sizeof(pane->columns));
	return NULL;
}

struct sm_error *cli_bookmark_open(const struct cli_bookmark *bookmark, const struct sm_report *origin,
				   enum cli_pane_kind kind, struct cli_pane **out)
{
	const struct cli_pane *old = &bookmark->pane;
	SM_AUTO(sm_error) *gone = cli_pane_new(origin, kind, old->function.size ? old->function.data : NULL, out);
	SM_AUTO_FREE uint64_t *hashes = NULL;
	sm_row_id cursor = SM_ALL;

	if (gone || !bookmark->exists)
		return gone ? cli_pane_new(origin, kind, NULL, out) : NULL;

	struct cli_pane *pane = *out;
	if (pane->columns.count == old->columns.count) {
		for (size_t i = 0; i < pane->columns.count; i++)
			pane->columns.items[i].scope = old->columns.items[i].scope;
		pane->sort = old->sort;
		pane->ascending = old->ascending;
	}
	SM_TRY(hash_paths(pane->report->view, &hashes));
	pane->was_folded = old->was_folded;
	for (sm_row_id row = 1; row < pane->report->view->rows.count; row++) {
		if (pane->was_folded)
			pane->is_open[row] = sm_map_get(&bookmark->open, hashes[row], false);
		/* On the first line it stays there, whichever row leads. */
		if (old->cursor && hashes[row] == bookmark->cursor)
			cursor = row;
	}
	pane->top = old->top;
	return cli_pane_show(pane, cursor);
}

void cli_bookmark_clear(struct cli_bookmark *bookmark)
{
	sm_buf_clear(&bookmark->pane.function);
	sm_vec_clear(&bookmark->pane.columns);
	sm_map_clear(&bookmark->open);
}
