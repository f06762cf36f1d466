//! The hook's answer, in each host's words. Whatever else it printed would reach the model.

use serde_json::{Value, json};

use crate::{event::Event, host::Host};

#[derive(Debug, Default)]
pub struct Reply {
    /// For the user's eyes.
    pub notices: Vec<String>,
    /// For the model.
    pub note: Option<String>,
    /// What the call would do that only the user should.
    pub ask: Option<&'static str>,
    /// The whole answer to a prompt, which then does not reach the model.
    pub answer: Option<String>,
}

impl Reply {
    pub fn answer(text: String) -> Reply {
        Reply { answer: Some(text), ..Reply::default() }
    }

    /// What to print, if anything.
    pub fn for_host(self, event: &Event) -> Option<Value> {
        let mut json = json!({});
        if !self.notices.is_empty() {
            let field = if event.host == Host::Cursor { "user_message" } else { "systemMessage" };
            json[field] = self.notices.join("\n").into();
        }
        let mut specific = json!({});
        if let Some(text) = self.answer {
            (json["decision"], json["reason"]) = ("block".into(), text.into());
            specific["suppressOriginalPrompt"] = true.into();
        }
        if let Some(deed) = self.ask {
            let question = format!("oops: this would {deed}, which is for the user to decide.");
            // Where the host cannot ask, the call is refused.
            let refusal = format!("{question} Ask them to run it themselves.");
            match event.host {
                Host::Claude => specific = json!({"permissionDecision": "ask", "permissionDecisionReason": question}),
                Host::Codex => specific = json!({"permissionDecision": "deny", "permissionDecisionReason": refusal}),
                // It takes "ask", but without a terminal it then waits for ever.
                Host::Gemini => (json["decision"], json["reason"]) = ("deny".into(), refusal.into()),
                Host::Cursor => {
                    json["permission"] = if event.name.starts_with("before") { "ask" } else { "deny" }.into();
                    (json["user_message"], json["agent_message"]) = (question.into(), refusal.into());
                }
            }
        }
        if event.host == Host::Cursor {
            if event.name == "beforeSubmitPrompt" {
                json["continue"] = true.into();
            }
            if let Some(note) = self.note {
                json["additional_context"] = note.into();
            }
            return Some(json);
        }
        if let Some(note) = self.note {
            specific["additionalContext"] = note.into();
        }
        if specific != json!({}) {
            specific["hookEventName"] = event.name.as_str().into();
            json["hookSpecificOutput"] = specific;
        }
        (json != json!({})).then_some(json)
    }
}
