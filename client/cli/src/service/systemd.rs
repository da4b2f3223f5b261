//! Installs the daemon as a systemd user unit.

use std::path::PathBuf;

use ctxmgr_core::Result;
use ctxmgr_core::service::Installed;

use super::{Manager, ask, order, remove_file, unicode, user_home};

const UNIT: &str = include_str!("../../../../systemd/contextmanager.service");
const PACKAGED_START: &str = "ExecStart=/usr/bin/ctxmgrd";

/// The service manager of Linux.
pub struct Systemd;

fn unit(service: &Installed) -> String {
    format!("{}.service", service.name)
}

fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '%' => "%%".to_owned(),
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\x{:02x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// systemd refuses a program with a quote or backslash in its path, but takes it as an argument.
fn command(program: &str) -> String {
    if !program.contains(['"', '\'', '\\', '$']) {
        return quoted(program);
    }
    format!(r#"/bin/sh -c 'exec "$$0" "$$@"' {}"#, quoted(&program.replace('$', "$$")))
}

impl Manager for Systemd {
    fn title(&self) -> &'static str {
        "systemd"
    }

    fn probe(&self) -> Result<()> {
        ask(&["systemctl", "--user", "show", "--property=Version"]).map(drop)
    }

    fn locate(&self, service: &mut Installed) -> Result<()> {
        let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = match chosen.filter(|folder| folder.is_absolute()) {
            Some(folder) => folder,
            None => user_home()?.join(".config"),
        };
        service.file = Some(config.join("systemd/user").join(unit(service)));
        service.start = ["systemctl", "--user", "start", &unit(service)].map(str::to_owned).into();
        Ok(())
    }

    fn render(&self, service: &Installed) -> Result<String> {
        let mut lines = String::new();
        for (name, value) in &service.environment {
            lines += &format!("Environment={}\n", quoted(&format!("{name}={value}")));
        }
        lines += &format!("ExecStart={}", command(unicode(&service.program)?));
        Ok(UNIT.replacen(PACKAGED_START, &lines, 1))
    }

    fn activate(&self, service: &Installed) -> Result<()> {
        // By its path, since the manager's XDG_CONFIG_HOME need not be the shell's.
        for file in service.file.iter() {
            order(&["systemctl", "--user", "enable", unicode(file)?])?;
        }
        order(&["systemctl", "--user", "daemon-reload"])?;
        order(&["systemctl", "--user", "restart", &unit(service)])
    }

    fn remove(&self, service: &Installed) -> Result<()> {
        let unit = unit(service);
        if self.is_running(service) {
            order(&["systemctl", "--user", "stop", &unit])?;
        }
        // These fail when the manager or the unit is gone, and the files must go all the same.
        let _ = order(&["systemctl", "--user", "disable", &unit]);
        for file in service.file.iter() {
            remove_file(&file.with_file_name("default.target.wants").join(&unit))?;
            remove_file(file)?;
        }
        let _ = order(&["systemctl", "--user", "daemon-reload"]);
        let _ = order(&["systemctl", "--user", "reset-failed", &unit]);
        Ok(())
    }

    fn is_enabled(&self, service: &Installed) -> bool {
        ask(&["systemctl", "--user", "is-enabled", &unit(service)]).is_ok()
    }

    fn is_running(&self, service: &Installed) -> bool {
        ask(&["systemctl", "--user", "is-active", &unit(service)]).is_ok()
    }
}
