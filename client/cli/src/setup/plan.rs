//! Works out what has to change for one host, and applies it. Making a plan only reads, and asks
//! the host what it has.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::{Mechanism, PluginCommands};
use ctxmgr_core::{Error, Home, Result};
use serde_json::Value;

use super::edit::{Parsed, Part, UserFile, hooks, permissions, plugins, undo};
use super::folder::{self, Refresh};
use super::locate::{self, Installation};
use super::marketplace::{Command, Inventory};
use super::placed::{self, Placed};
use super::program::Program;
use super::{hook_command, render, script, steps};

type Rewrite = Box<dyn Fn(&str) -> Parsed<String>>;

enum Change {
    Write(Refresh),
    /// The host's commands, and the settings file that they rewrite.
    Run(Program, Vec<Command>, UserFile),
    Edit(UserFile, Rewrite),
    /// An edit that the user may decline on its own.
    AllowReading(UserFile, Rewrite),
    Restore(UserFile),
    Remove(Placed),
}

/// The changes that connect or disconnect one host.
pub struct Plan {
    pub host: &'static Host,
    changes: Vec<Change>,
    /// Whether the host has some version of our plugin already.
    pub was_connected: bool,
    /// The hook file that the host will run.
    pub hooks: Value,
    /// What only the user can do.
    pub steps: Vec<String>,
}

impl Plan {
    fn new(host: &'static Host, hooks: Value) -> Self {
        Self { host, changes: Vec::new(), was_connected: false, hooks, steps: Vec::new() }
    }

    /// Plans the installation or update of the host's plugins.
    pub fn plugin(host: &'static Host, installation: &Installation) -> Result<Self> {
        let mut plan = Self::new(host, render::hooks(host, installation));
        let refresh = Refresh::needed(host, installation)?;
        let had_files = refresh.as_ref().is_none_or(|refresh| refresh.existed);
        plan.changes.extend(refresh.map(Change::Write));
        match &host.install.mechanism {
            Mechanism::Folder(_) => plan.was_connected = had_files,
            Mechanism::Setting => plan.list_in_settings(Path::new(&installation.marketplace))?,
            Mechanism::Script(source) => {
                let (file, wanted) = (settings_of(host)?, script::for_plugin(source, installation));
                plan.was_connected = file.has_our_part();
                plan.edit(file, Box::new(move |text| script::replace(text, &wanted)))?;
            }
            Mechanism::Marketplace(commands) => {
                let program = Program::find(host).ok_or_else(|| not_found(host))?;
                // Copilot CLI replaces settings that it cannot parse, so they are opened first.
                let settings = settings_of(host)?;
                let inventory = Inventory::ask(&program, commands)?;
                plan.was_connected = inventory.has_our_marketplace();
                plan.steps.extend(
                    inventory.same_named_plugins().into_iter().map(steps::remove_same_named),
                );
                let commands = inventory.to_connect(host, installation);
                plan.run(program, commands, settings)?;
            }
        }
        plan.steps.extend(steps::for_plugin(host, !plan.changes.is_empty()));
        Ok(plan)
    }

    /// Adds the change that lets the host call the read-only tools without asking, if it needs one.
    pub fn allowing_reads(mut self) -> Result<Self> {
        let Some(prefix) = self.host.install.permission_prefix else { return Ok(self) };
        let file = settings_of(self.host)?;
        let rewrite: Rewrite = Box::new(|text| permissions::allow_reading(text, prefix));
        // A file that cannot take the entries is no reason to leave the host unconnected.
        match file.changed(&rewrite) {
            Ok(changed) => {
                self.changes.extend(changed.map(|_| Change::AllowReading(file, rewrite)))
            }
            Err(error) => self.steps.push(format!("Allow the read-only tools: {}.", error.message)),
        }
        Ok(self)
    }

    /// Takes that change out again, unless `is_wanted` says otherwise. It is asked only if needed.
    pub fn keep_allowing_reads_if(&mut self, is_wanted: impl Fn() -> bool) {
        self.changes.retain(|change| !matches!(change, Change::AllowReading(..)) || is_wanted());
    }

    /// Plans the hook file that `--hooks-only` writes in a project.
    pub fn project_hooks(host: &'static Host, project: &Path) -> Result<Self> {
        let wanted = hook_command::for_team(host, cfg!(windows));
        let mut plan = Self::new(host, wanted.clone());
        let path = project.join(host.install.project_file);
        let rewrite: Rewrite = match &host.install.mechanism {
            Mechanism::Script(source) => {
                Box::new(|text| script::replace(text, &script::for_team(source)))
            }
            _ => Box::new(move |text| hooks::merge(text, &wanted)),
        };
        plan.edit(UserFile::open(host, Part::of_project(host), &path)?, rewrite)?;
        plan.steps = steps::for_project(host, !plan.changes.is_empty());
        Ok(plan)
    }

    /// Plans the removal of all that setup did. A file or a command that fails is added to
    /// `failures`, and the rest is still planned.
    pub fn removal(host: &'static Host, home: &Home, failures: &mut Vec<Error>) -> Result<Self> {
        let mut plan = Self::new(host, Value::Null);
        let mut records = undo::read(home)?;
        records.retain(|_, record| record.host == host.name);
        let mut files: Vec<_> = records
            .iter()
            .filter_map(|(path, record)| Some(UserFile::open(host, record.part?, path)))
            .filter_map(|file| file.map_err(|error| failures.push(error)).ok())
            .collect();
        // Also what was installed by hand, or before the record was lost.
        for path in locate::settings_files(host) {
            let file = UserFile::open(host, Part::of(host), &path).ok();
            let is_new = |file: &UserFile| files.iter().all(|known| known.path != file.path);
            files.extend(file.filter(|file| file.has_our_part() && is_new(file)));
        }
        if let Mechanism::Marketplace(commands) = &host.install.mechanism {
            for file in files.iter().filter(|file| file.has_our_part()) {
                failures.extend(plan.disconnect(commands, file, &records).err());
            }
        }
        plan.changes.extend(files.into_iter().map(Change::Restore));
        plan.changes.extend(placed::all(host, home)?.into_iter().map(Change::Remove));
        Ok(plan)
    }

    /// Adds the host's commands that remove our plugins, if `file` is settings that they can reach.
    /// They are run on the folder that setup ran them on.
    fn disconnect(
        &mut self,
        commands: &'static PluginCommands,
        file: &UserFile,
        records: &BTreeMap<PathBuf, undo::Record>,
    ) -> Result<()> {
        let Some(mut program) = Program::find(self.host) else { return Ok(()) };
        if !settings_of(self.host).is_ok_and(|current| current.path == file.path) {
            let chosen = records.get(&file.path).and_then(|record| record.chosen_folder.clone());
            let Some(chosen) = chosen else { return Ok(()) };
            program = program.with_variable(commands.folder_variable, chosen);
        }
        let inventory = Inventory::ask(&program, commands)?;
        self.run(program, inventory.to_disconnect(), file.reopened()?)
    }

    fn list_in_settings(&mut self, marketplace: &Path) -> Result<()> {
        let host = self.host;
        let folders =
            host.install.plugins.iter().map(|plugin| folder::place(host, plugin, marketplace));
        let folders = folders.map(|folder| locate::unicode(&folder)).collect::<Result<Vec<_>>>()?;
        for path in locate::settings_files(host) {
            let (file, folders) = (UserFile::open(host, Part::of(host), &path)?, folders.clone());
            self.was_connected |= file.has_our_part();
            self.edit(file, Box::new(move |text| plugins::set_locations(text, &folders)))?;
        }
        Ok(())
    }

    fn edit(&mut self, file: UserFile, rewrite: Rewrite) -> Result<()> {
        if file.changed(&rewrite)?.is_some() {
            self.changes.push(Change::Edit(file, rewrite));
        }
        Ok(())
    }

    fn run(&mut self, program: Program, commands: Vec<Command>, settings: UserFile) -> Result<()> {
        if !commands.is_empty() {
            settings.check_writable()?;
            self.changes.push(Change::Run(program, commands, settings));
        }
        Ok(())
    }

    /// Describes each change in one line. There are none when the host is up to date.
    pub fn changes(&self) -> Vec<String> {
        let describe = |change: &Change| match change {
            Change::Write(files) => {
                vec![format!("write the plugins to {}", files.folder.display())]
            }
            Change::Run(program, commands, _) => commands
                .iter()
                .map(|words| format!("run {}", program.command_line(words)))
                .collect(),
            Change::Edit(file, _) => {
                let verb = if file.exists() { "add our entries to" } else { "create" };
                let old =
                    if steps::has_old_hooks(file) { ", in place of the old tool's" } else { "" };
                vec![format!("{verb} {}{old}", file.path.display())]
            }
            Change::AllowReading(file, _) => {
                vec![format!("allow the read-only tools in {}", file.path.display())]
            }
            Change::Restore(file) => {
                vec![format!("take our entries out of {}", file.path.display())]
            }
            Change::Remove(it) => {
                Vec::from_iter(it.is_ours.then(|| format!("remove {}", it.path.display())))
            }
        };
        self.changes.iter().flat_map(describe).collect()
    }

    /// Makes the changes, and stops at the first failure.
    pub fn apply(&self, home: &Home) -> Result<()> {
        self.applying(home).collect()
    }

    /// Makes each change as it is asked for. Files are read again, as the user may have edited
    /// them while setup was asking.
    pub fn applying(&self, home: &Home) -> impl Iterator<Item = Result<()>> {
        self.changes.iter().map(move |change| match change {
            Change::Write(refresh) => {
                placed::record(self.host, home).and_then(|()| refresh.apply())
            }
            Change::Run(program, commands, settings) => {
                let run = || commands.iter().try_for_each(|words| program.run(words).map(drop));
                settings.reopened()?.keep_layout_during(home, run)
            }
            Change::Edit(file, rewrite) | Change::AllowReading(file, rewrite) => {
                let file = file.reopened()?;
                file.changed(rewrite)?.map_or(Ok(()), |text| file.save(home, &text))
            }
            Change::Restore(file) => file.reopened()?.restore(home),
            Change::Remove(placed) => placed.take_back(home),
        })
    }
}

fn settings_of(host: &'static Host) -> Result<UserFile> {
    let path = locate::settings_files(host).into_iter().next().ok_or_else(|| not_found(host))?;
    UserFile::open(host, Part::of(host), &path)
}

/// Returns the error for a host whose program is missing.
pub fn not_found(host: &Host) -> Error {
    Error::not_found(
        format!("{} was not found: there is no `{}` on PATH", host.label, host.program),
        "Install it or add its folder to PATH, then run `ctxmgr setup` again.",
    )
}
