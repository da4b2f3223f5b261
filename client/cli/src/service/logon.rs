//! Installs a value under Windows' `Run` key. Unlike a service or a task, it needs no
//! administrator.

use ctxmgr_core::service::Installed;
use ctxmgr_core::{Error, Home, Result};

use super::{Manager, ask, is_listening, order, unicode};
use crate::daemon;

const KEY: &str = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run";
/// Windows passes over a longer command in silence.
const COMMAND_UNITS: usize = 260;

/// Windows' list of programs to run at logon.
pub struct Logon;

/// No path holds a quote, but a backslash at its end would escape the closing one.
fn quoted(path: &str) -> String {
    format!("\"{path}{}\"", if path.ends_with('\\') { "\\" } else { "" })
}

impl Manager for Logon {
    fn title(&self) -> &'static str {
        "Windows logon"
    }

    fn probe(&self) -> Result<()> {
        ask(&["reg", "query", r"HKCU\Software"]).map(drop)
    }

    fn locate(&self, _: &mut Installed) -> Result<()> {
        Ok(())
    }

    /// The daemon itself would keep a console window open.
    fn render(&self, service: &Installed) -> Result<String> {
        let launcher = service.program.with_file_name("ctxmgr.exe");
        let (launcher, home) = (quoted(unicode(&launcher)?), quoted(unicode(&service.home)?));
        let command = format!("{launcher} service launch {home}");
        if command.encode_utf16().count() > COMMAND_UNITS {
            let message = format!("Windows runs at most 260 characters at logon: {command}");
            return Err(Error::invalid(message, "Choose a shorter folder."));
        }
        Ok(command)
    }

    fn activate(&self, service: &Installed) -> Result<()> {
        let command = self.render(service)?;
        order(&["reg", "add", KEY, "/v", &service.name, "/t", "REG_SZ", "/d", &command, "/f"])?;
        daemon::stop(&Home::at(&service.home)).map(drop)
    }

    fn remove(&self, service: &Installed) -> Result<()> {
        if self.is_enabled(service) {
            order(&["reg", "delete", KEY, "/v", &service.name, "/f"])?;
        }
        daemon::stop(&Home::at(&service.home)).map(drop)
    }

    fn is_enabled(&self, service: &Installed) -> bool {
        ask(&["reg", "query", KEY, "/v", &service.name]).is_ok()
    }

    fn is_running(&self, service: &Installed) -> bool {
        is_listening(service)
    }
}

#[test]
fn the_command_is_quoted_and_bounded() {
    let command = Logon.render(&super::sample("ctxmgrd.exe", r"D:\Dév O'Test\")).unwrap();
    assert_eq!(command, r#""ctxmgr.exe" service launch "D:\Dév O'Test\\""#);
    assert!(Logon.render(&super::sample("ctxmgrd.exe", &"x".repeat(240))).is_err());
}
