//! Checks that a container knows the outside path of its working folder.

use std::path::Path;

use ctxmgr_core::Home;
use ctxmgr_core::container::View;
use ctxmgr_core::repository::real_path;

use super::Check;

/// Returns no check outside a container.
pub fn paths(home: &Home) -> Option<Check> {
    const NAME: &str = "container";
    let (view, here) = (View::own(home)?, real_path(Path::new(".")));
    let shown = here.display();
    if view.is_unplaced(&here) {
        let detail = format!(
            "the outside path of {shown} is unknown, so any exclusion from `/` or `~` covers it"
        );
        return Some(Check::warning(NAME, detail, "Run `ctxmgr start` outside the container."));
    }
    Some(Check::ok(NAME, format!("{shown} is stored as {}", view.stored(&here).display())))
}
