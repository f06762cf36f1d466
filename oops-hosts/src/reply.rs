//! What the hook has to say, before a host's file puts it in that host's words.

use serde_json::{Value, json};

/// The hook's answer.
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
    /// One that answers a prompt.
    pub fn answer(text: String) -> Reply {
        Reply { answer: Some(text), ..Reply::default() }
    }

    pub(crate) fn notice(&self) -> Option<String> {
        (!self.notices.is_empty()).then(|| self.notices.join("\n"))
    }

    pub(crate) fn question(&self) -> Option<String> {
        self.ask.map(|deed| format!("oops: this would {deed}, which is for the user to decide."))
    }

    /// What the model is told where the host cannot ask.
    pub(crate) fn refusal(&self) -> Option<String> {
        self.question().map(|question| format!("{question} Ask them to run it themselves."))
    }

    /// One line, or none if there is nothing to say.
    pub(crate) fn as_for_claude(&self, event: &str) -> Vec<Value> {
        let mut line = Value::Null;
        let mut specific = Value::Null;
        if let Some(notice) = self.notice() {
            line["systemMessage"] = notice.into();
        }
        if let Some(text) = &self.answer {
            line["decision"] = "block".into();
            line["reason"] = json!(text);
            specific["suppressOriginalPrompt"] = true.into();
        }
        if let Some(question) = self.question() {
            specific["permissionDecision"] = "ask".into();
            specific["permissionDecisionReason"] = question.into();
        }
        if let Some(note) = &self.note {
            specific["additionalContext"] = json!(note);
        }
        if !specific.is_null() {
            specific["hookEventName"] = json!(event);
            line["hookSpecificOutput"] = specific;
        }
        if line.is_null() { Vec::new() } else { vec![line] }
    }
}
