//! Checks whether the database is whole.

use ctxmgr_core::api::Inspection;
use ctxmgr_core::{Home, Result, recovery, settings, time};

use super::{Check, Remedy};
use crate::output::layout;

const NAME: &str = "database";

/// Turns the result of `ctxmgrd --maintain inspect` into a check.
pub fn integrity(home: &Home, inspection: &Result<Inspection>) -> Check {
    if recovery::was_emptied(home) {
        let fix = recovery::restore_command(home).map_or(
            "Run `ctxmgr restore FILE` if you have a backup, or else `ctxmgr restore --empty`."
                .to_owned(),
            |command| format!("Run {command} for the newest backup."),
        );
        return Check::fault(NAME, "its file is missing or was emptied", fix);
    }
    let found = match inspection {
        Ok(found) => found,
        Err(error) => return Check::failed(NAME, error),
    };
    if found.format > found.newest_format {
        let Inspection { format, newest_format, .. } = found;
        let detail =
            format!("it has format {format}, and this version reads up to {newest_format}");
        return Check::fault(NAME, detail, "Install a newer ContextManager.");
    }
    if let Some(problem) = found.problems.first() {
        if found.only_indexes {
            let detail = format!("an index is damaged: {problem}");
            return Check::fault(NAME, detail, "Run `ctxmgr reindex`.").fixed_by(Remedy::Reindex);
        }
        return Check::fault(NAME, format!("it is damaged: {problem}"), way_back(home));
    }
    if let Some(loss) = recovery::loss(home) {
        return Check::failed(NAME, &loss);
    }
    let Ok(file) = home.database().metadata() else { return Check::ok(NAME, "none yet") };
    let backup = match recovery::backup_files(home).last() {
        Some(newest) => format!("last backup {}", time::ago(recovery::describe(newest).at)),
        None => "no backup yet (`ctxmgr backup` makes one)".to_owned(),
    };
    let log = home.database().with_extension("db-wal").metadata().map_or(0, |log| log.len());
    let detail = format!("intact, {}, {backup}", layout::size(file.len() + log));
    if found.spare_output_bytes == 0 || settings::load(home).keeps_all_output() {
        return Check::ok(NAME, detail);
    }
    let spare = layout::size(found.spare_output_bytes);
    let detail = format!("{detail}; about {spare} is tool output that nothing reads");
    Check::warning(NAME, detail, "It may hold secrets. `ctxmgr drop-output` drops it.")
}

fn way_back(home: &Home) -> String {
    let restore = match recovery::restore_command(home) {
        Some(command) => format!("Run {command} for the newest backup."),
        None => {
            "Run `ctxmgr restore FILE` if you have a backup. If not, save what can be read with \
                 `ctxmgr export`, run `ctxmgr restore --empty`, and import it."
                .to_owned()
        }
    };
    format!("{restore} The damaged file is kept.")
}
