//! Checks the programs, the model and the service.

use ctxmgr_core::api::{ModelState, Status};
use ctxmgr_core::holder::Holder;
use ctxmgr_core::model::{self, FILES};
use ctxmgr_core::{Home, VERSION, autostart, process};

use super::{Check, Remedy};
use crate::service;

/// Checks that the three programs are installed together, in one version.
pub fn programs() -> Check {
    const NAME: &str = "programs";
    for program in ["ctxmgrd", "ctxmgr-hook"].map(autostart::sibling) {
        let problem = match process::version_of(&program) {
            Ok(version) if version == VERSION => continue,
            Ok(version) => format!("has version {version}, and `ctxmgr` has {VERSION}"),
            Err(error) => format!("does not run: {error}"),
        };
        let fix = "Install all three programs again, in one folder.";
        return Check::fault(NAME, format!("{} {problem}", program.display()), fix);
    }
    Check::ok(NAME, format!("version {VERSION}"))
}

/// Checks the embedding model.
pub fn model(home: &Home, status: Option<&Status>) -> Check {
    const NAME: &str = "model";
    const FETCH: &str = "Run `ctxmgr model fetch`.";
    if let Some(problem) = status.and_then(|status| status.model.problem.as_ref()) {
        return Check::failed(NAME, problem);
    }
    if let Some(status) = status.filter(|it| Holder::answering(home, it.pid).local_pid().is_none())
    {
        return match status.model.state {
            ModelState::Missing => {
                let fix = "Run `ctxmgr model fetch` where the daemon runs.";
                Check::warning(NAME, "the daemon has none, so recall goes by words alone", fix)
            }
            _ => Check::ok(NAME, "the daemon has its own"),
        };
    }
    let folder = model::folder().unwrap_or_default();
    let shown = folder.display().to_string();
    if FILES.iter().any(|file| file.find_in(&folder).is_none()) {
        return Check::warning(NAME, "missing, so recall goes by words alone", FETCH);
    }
    if !crate::model::is_ready() {
        return Check::fault(NAME, format!("the files in {shown} are damaged"), FETCH);
    }
    let unseen = status.map(|status| &status.model).filter(|it| it.state.as_str() == "missing");
    match unseen.and_then(|model| model.folder.as_ref()) {
        Some(other) => Check::warning(
            NAME,
            format!("it is in {shown}, but the daemon looks in {other}"),
            "Run `ctxmgr service install`, or without a service `ctxmgr stop` and `ctxmgr start`.",
        ),
        None => Check::ok(NAME, format!("ready in {shown}")),
    }
}

/// Checks the user service.
pub fn service(home: &Home, daemon_runs: bool) -> Check {
    const NAME: &str = "service";
    const INSTALL: &str = "Run `ctxmgr service install`.";
    let status = service::status(home);
    let manager = status.manager;
    let Some(program) = &status.program else {
        return match autostart::enabled() {
            true => Check::ok(NAME, "none; hooks start the daemon when it is down"),
            false => Check::warning(
                NAME,
                "none, and CONTEXTMANAGER_AUTOSTART=0 keeps hooks from starting the daemon",
                "Unset that variable, or run `ctxmgr service install`.",
            ),
        };
    };
    if !status.available {
        let detail = format!("{manager} cannot be reached from here, so hooks start the daemon");
        return Check::warning(NAME, detail, "Log in anew, or run `ctxmgr service uninstall`.");
    }
    let broken = |detail| Check::fault(NAME, detail, INSTALL).fixed_by(Remedy::InstallService);
    if !program.is_file() {
        broken(format!("it runs {}, which is gone", program.display()))
    } else if !status.enabled || status.file.iter().any(|file| !file.exists()) {
        broken(format!("{manager} does not start it at login"))
    } else if *program != autostart::sibling("ctxmgrd") {
        Check::warning(NAME, format!("it runs another copy, {}", program.display()), INSTALL)
    } else if daemon_runs && !status.running {
        Check::warning(NAME, format!("the daemon runs outside {manager}"), INSTALL)
            .fixed_by(Remedy::InstallService)
    } else {
        Check::ok(NAME, format!("enabled in {manager}"))
    }
}
