# The page, as a string for src/export/page. The script's files are joined in this order.
page_script = files(
  'data/payload.js', 'data/functions.js', 'data/tree.js', 'data/frames.js', 'data/format.js', 'data/scale.js',
  'data/names.js', 'data/regex.js', 'data/search.js', 'data/clock.js', 'data/cells.js', 'data/attachments.js',
  'data/stats.js', 'data/formula.js', 'data/metrics.js', 'data/subset.js', 'data/smear.js', 'data/estimate.js',
  'data/tracks.js', 'data/listing.js', 'data/profile_scene.js', 'data/profile.js', 'data/comparison.js',
  'view/dom.js', 'view/palette.js', 'view/labels.js', 'view/flame.js', 'view/details.js', 'view/pointer.js',
  'view/table.js', 'view/source.js', 'view/panes.js', 'view/track_painter.js', 'view/timeline.js', 'view/threads.js',
  'view/status.js', 'view/toolbar.js', 'view/keys.js',
  'state.js', 'address.js', 'app.js', 'main.js',
)
generated += custom_target('page', input: [files('page.html', 'page.css'), page_script], output: 'page_template.c',
                           command: [find_program('embed'), '@INPUT@'], capture: true)
