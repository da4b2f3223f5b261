//! Installs the daemon as a launchd agent.

use std::time::{Duration, Instant};

use ctxmgr_core::service::Installed;
use ctxmgr_core::{Error, Result, platform};
use plist::Value;

use super::{Manager, ask, order, remove_file, unicode, user_home};

const AGENT: &str = include_str!("../../../../launchd/contextmanager.plist");
/// Just over the agent's `ExitTimeOut`.
const UNLOAD_TIMEOUT: Duration = Duration::from_secs(35);

/// The service manager of macOS.
pub struct Launchd;

fn domain() -> String {
    format!("gui/{}", platform::user_id())
}

fn target(service: &Installed) -> String {
    format!("{}/{}", domain(), service.name)
}

/// `bootout` may return before the job has gone, and `bootstrap` fails until it has.
fn unload(service: &Installed) {
    let _ = order(&["launchctl", "bootout", &target(service)]);
    let give_up = Instant::now() + UNLOAD_TIMEOUT;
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
        let mut agent = Value::from_reader_xml(AGENT.as_bytes()).map_err(Error::internal)?;
        let keys = agent.as_dictionary_mut().expect("the embedded agent is a dictionary");
        let arguments = vec![unicode(&service.program)?.into(), "--service".into()];
        let variables =
            service.environment.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        keys.insert("Label".into(), service.name.as_str().into());
        keys.insert("ProgramArguments".into(), Value::Array(arguments));
        keys.insert("EnvironmentVariables".into(), Value::Dictionary(variables.collect()));
        let mut xml = Vec::new();
        agent.to_writer_xml(&mut xml).map_err(Error::internal)?;
        String::from_utf8(xml).map_err(Error::internal)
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
    let agent = Value::from_reader_xml(agent.as_bytes()).unwrap().into_dictionary().unwrap();
    assert_eq!(agent["Label"], "contextmanager-1".into());
    let arguments = vec!["/R&D <dict/>/ctxmgrd".into(), "--service".into()];
    assert_eq!(agent["ProgramArguments"], Value::Array(arguments));
    let variables = agent["EnvironmentVariables"].as_dictionary().unwrap();
    assert_eq!(variables["CONTEXTMANAGER_HOME"], "/Users/o'b & c".into());
    assert_eq!(agent["RunAtLoad"], true.into());
}
