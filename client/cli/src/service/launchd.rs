//! A launchd agent.

use std::time::{Duration, Instant};

use ctxmgr_core::service::Installed;
use ctxmgr_core::{Result, platform};

use super::{Manager, ask, order, remove_file, unicode, user_home};

const AGENT: &str = include_str!("../../../../launchd/contextmanager.plist");
/// Just over the agent's `ExitTimeOut`.
const UNLOAD_PATIENCE: Duration = Duration::from_secs(35);

pub struct Launchd;

fn domain() -> String {
    format!("gui/{}", platform::user_id())
}

fn target(service: &Installed) -> String {
    format!("{}/{}", domain(), service.name)
}

fn element(tag: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<{tag}>{text}</{tag}>")
}

/// `bootout` may return before the job has gone, and `bootstrap` fails until it has.
fn unload(service: &Installed) {
    let _ = order(&["launchctl", "bootout", &target(service)]);
    let give_up = Instant::now() + UNLOAD_PATIENCE;
    while ask(&["launchctl", "print", &target(service)]).is_ok() && Instant::now() < give_up {
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Manager for Launchd {
    fn title(&self) -> &'static str {
        "launchd"
    }

    fn probe(&self) -> Result<()> {
        ask(&["launchctl", "print", &domain()]).map(drop)
    }

    fn locate(&self, service: &mut Installed) -> Result<()> {
        let agents = user_home()?.join("Library/LaunchAgents");
        service.file = Some(agents.join(format!("{}.plist", service.name)));
        service.start = vec!["launchctl".to_owned(), "kickstart".to_owned(), target(service)];
        Ok(())
    }

    fn render(&self, service: &Installed) -> Result<String> {
        let variables = service.environment.iter().map(|(name, value)| {
            format!("    {}\n    {}\n", element("key", name), element("string", value))
        });
        let program = element("string", unicode(&service.program)?);
        Ok(AGENT
            .replacen("<string>contextmanager</string>", &element("string", &service.name), 1)
            .replacen("<string>/usr/local/bin/ctxmgrd</string>", &program, 1)
            .replacen("<dict/>", &format!("<dict>\n{}  </dict>", variables.collect::<String>()), 1))
    }

    fn activate(&self, service: &Installed) -> Result<()> {
        unload(service);
        order(&["launchctl", "enable", &target(service)])?;
        let load = |file| order(&["launchctl", "bootstrap", &domain(), unicode(file)?]);
        service.file.as_deref().map_or(Ok(()), load)
    }

    fn remove(&self, service: &Installed) -> Result<()> {
        unload(service);
        service.file.as_deref().map_or(Ok(()), remove_file)
    }

    fn is_enabled(&self, service: &Installed) -> bool {
        service.file.iter().all(|file| file.exists())
            && ask(&["launchctl", "print", &target(service)]).is_ok()
    }

    fn is_running(&self, service: &Installed) -> bool {
        let job = ask(&["launchctl", "print", &target(service)]);
        job.is_ok_and(|job| job.contains("state = running"))
    }
}

#[test]
fn paths_stay_text_in_the_agent() {
    let agent = Launchd.render(&super::sample("/R&D <dict/>/ctxmgrd", "/Users/o'b & c")).unwrap();
    for part in [
        "<key>Label</key>\n  <string>contextmanager-1</string>",
        "<string>/R&amp;D &lt;dict/&gt;/ctxmgrd</string>\n    <string>--service</string>",
        "<dict>\n    <key>CONTEXTMANAGER_HOME</key>\n    <string>/Users/o'b &amp; c</string>\n  </dict>",
    ] {
        assert!(agent.contains(part), "no {part} in {agent}");
    }
}
