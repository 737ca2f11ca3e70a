use serde_json::{Value, json};

/// Who sends a request, as a kubeconfig would say.
#[derive(Clone)]
pub struct Client {
    /// For a namespaced object that names none. Without it, such an object stays in none.
    pub namespace: Option<String>,
    /// As `kubectl --as` takes it.
    pub username: String,
    /// As `kubectl --as-group` takes them.
    pub groups: Vec<String>,
    /// Rules get the object with its namespace, and with nothing else that an API server would do.
    pub as_written: bool,
}

impl Default for Client {
    fn default() -> Self {
        let (namespace, username) = (Self::DEFAULT_NAMESPACE.into(), Self::DEFAULT_USER.into());
        Self { namespace: Some(namespace), username, groups: Vec::new(), as_written: false }
    }
}

impl Client {
    /// kubectl's own default.
    pub const DEFAULT_NAMESPACE: &str = "default";
    /// Who sends a request that names no user.
    pub const DEFAULT_USER: &str = "postern";

    /// With the groups that authentication adds.
    pub fn user_info(&self) -> Value {
        let mut groups = self.groups.clone();
        if let Some(account) =
            self.username.strip_prefix("system:serviceaccount:").filter(|_| groups.is_empty())
        {
            let namespace = account.split(':').next().unwrap_or_default();
            groups = vec![
                "system:serviceaccounts".to_owned(),
                format!("system:serviceaccounts:{namespace}"),
            ];
        }
        let everyone = if self.username == "system:anonymous" {
            "system:unauthenticated"
        } else {
            "system:authenticated"
        };
        if !groups.iter().any(|group| group == everyone) {
            groups.push(everyone.to_owned());
        }
        json!({"username": self.username, "groups": groups})
    }
}
