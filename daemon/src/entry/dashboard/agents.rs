//! The page of running agents, their collisions and their mail.

use askama::Template;
use ctxmgr_core::api::*;
use ctxmgr_core::text;

use super::request::{Outcome, PageRequest, Shell, render};
use super::show::*;

#[derive(Template)]
#[template(path = "dashboard/agents.html")]
struct Page<'a> {
    shell: Shell<'a>,
    agents: Vec<Agent>,
    collisions: Vec<Collision>,
    messages: Vec<Message>,
}

impl Page<'_> {
    fn running(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(|agent| agent.status != AgentStatus::Stopped)
    }

    fn name(&self, session_id: &str) -> String {
        match self.agents.iter().find(|agent| agent.session_id == session_id) {
            Some(Agent { name: Some(name), .. }) => name.clone(),
            Some(agent) => format!("{} {}", agent.origin.host(), session_id.shortened()),
            None => session_id.shortened(),
        }
    }

    /// Returns what tells an agent from the others in a menu.
    fn choice(&self, agent: &Agent) -> String {
        let project = agent.project_name.as_ref().map(|name| text::one_line(name, 30));
        let task = Some(text::one_line(&agent.task, 50)).filter(|task| !task.is_empty());
        let parts = [Some(self.name(&agent.session_id)), project, task];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn sender(&self, message: &Message) -> String {
        match (&message.from, message.sent_through.as_deref()) {
            (Some(agent), _) => self.name(agent),
            (None, origin) => origin.unwrap_or_default().host().to_owned(),
        }
    }
}

/// Shows the agents, collisions and latest messages.
pub async fn page(request: PageRequest) -> Outcome {
    let messages = ListMessages { project: request.project(), session_id: None, limit: Some(50) };
    render(Page {
        shell: request.shell("/agents").await?,
        agents: request.run(&ListAgents { project: request.project(), status: None }).await?.agents,
        collisions: request.run(&ListCollisions { project: request.project() }).await?.collisions,
        messages: request.run(&messages).await?.messages,
    })
}

/// Sends the form's message, and says whether it was delivered or queued.
pub async fn send(request: PageRequest) -> Outcome {
    let nobody = || request.refuse("no agent is chosen", "Choose one under To.");
    let (session_id, message) =
        (request.filled("to").ok_or_else(nobody)?, request.text("message").to_owned());
    let sent = request.run(&SendMessage { session_id, message, run_by: Vec::new() }).await?;
    Ok(request.done(&match (sent.status, sent.reason) {
        (MailState::Delivered, _) => "Delivered.".to_owned(),
        (_, reason) => format!("Queued: {}", reason.unwrap_or_default()),
    }))
}
