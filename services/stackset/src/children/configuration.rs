//! A Stack's configuration resources: adopted, copied or created.

use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Child, Family, Want, Wanted, references::rename_config_maps};
use crate::{
    api::{ConfigurationResource, CredentialsSet, InlineConfigMap, Stack, Strings, keys},
    object::{Kind, Object},
};

/// One form of an entry.
#[derive(Clone, Copy)]
enum Form<'a> {
    Plain(&'a str),
    ConfigMapRef(&'a str),
    SecretRef(&'a str),
    Inline(&'a InlineConfigMap),
    Credentials(&'a CredentialsSet),
}

impl<'a> Form<'a> {
    fn of(entry: &'a ConfigurationResource) -> impl Iterator<Item = Self> {
        let forms = [
            entry.name.as_deref().map(Self::Plain),
            entry.config_map_ref.as_ref().map(|reference| Self::ConfigMapRef(&reference.name)),
            entry.secret_ref.as_ref().map(|reference| Self::SecretRef(&reference.name)),
            entry.config_map.as_ref().map(Self::Inline),
            entry.platform_credentials_set.as_ref().map(Self::Credentials),
        ];
        forms.into_iter().flatten().filter(|form| !form.name().is_empty())
    }

    fn all(stack: &'a Stack) -> impl Iterator<Item = Self> {
        stack.spec.workload.configuration_resources.iter().flat_map(Self::of)
    }

    fn name(self) -> &'a str {
        match self {
            Self::Plain(name) | Self::ConfigMapRef(name) | Self::SecretRef(name) => name,
            Self::Inline(inline) => &inline.name,
            Self::Credentials(credentials) => &credentials.name,
        }
    }

    fn kind(self) -> Kind {
        match self {
            Self::SecretRef(_) => Kind::Secret,
            Self::Credentials(_) => Kind::CredentialsSet,
            _ => Kind::ConfigMap,
        }
    }
}

fn copy_name(stack: &Stack, template: &str) -> String {
    format!("{}-{template}", stack.name())
}

/// The objects that the entries name, and the copies that they may have.
pub fn names(stack: &Stack) -> Vec<(Kind, String)> {
    let copies = Form::all(stack).filter(|form| matches!(form, Form::ConfigMapRef(_)));
    let copies = copies.map(|form| (Kind::ConfigMap, copy_name(stack, form.name())));
    Form::all(stack).map(|form| (form.kind(), form.name().to_owned())).chain(copies).collect()
}

/// The ConfigMaps whose data must be known, because the Stack's spec holds it.
pub fn inline_names(stack: &Stack) -> Vec<String> {
    Form::all(stack)
        .filter(|form| matches!(form, Form::Inline(_)))
        .map(|form| form.name().to_owned())
        .collect()
}

/// Refuses entries that no later change to the cluster could make right.
pub fn validate(family: Family) -> Result<(), String> {
    let support = family.settings.support;
    if !(support.config_maps || support.secrets || support.credentials_sets) {
        return Ok(());
    }
    for (index, entry) in family.stack.spec.workload.configuration_resources.iter().enumerate() {
        let place = |error| format!("configurationResources[{index}]: {error}");
        let [form] = Form::of(entry).collect::<Vec<_>>()[..] else {
            let forms = "name, configMapRef, secretRef, configMap and platformCredentialsSet";
            return Err(place(format!("set exactly one of {forms}, with a name")));
        };
        let needs_prefix = !matches!(form, Form::Plain(_) | Form::ConfigMapRef(_))
            && (support.config_maps || support.secrets);
        if needs_prefix && !belongs(family, form) {
            return Err(place(format!(
                "the name {} must start with {}-",
                form.name(),
                family.stack.name()
            )));
        }
        let same = |other: &Form| other.kind() == form.kind() && other.name() == form.name();
        if matches!(form, Form::Inline(_) | Form::Credentials(_))
            && Form::all(family.stack).filter(same).count() > 1
        {
            return Err(place(format!("{} is listed twice; keep one entry", form.name())));
        }
    }
    Ok(())
}

/// Whether an entry is named after this Stack, and not after `app-v10` or a sibling `app-v1-2`.
fn belongs(family: Family, form: Form) -> bool {
    let named_after = |stack: &str| {
        form.name()
            .strip_prefix(stack)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
    };
    let stack = family.stack.name();
    let claimed =
        family.siblings.iter().any(|sibling| sibling.len() > stack.len() && named_after(sibling));
    (named_after(stack) && !claimed) || family.owned(form.kind(), form.name()).is_some()
}

pub fn children(family: Family) -> Vec<Child> {
    let forms = Form::all(family.stack).filter(|form| family.settings.support.covers(form.kind()));
    let mut children: Vec<_> = forms.map(|form| child(family, form)).collect();
    if let Some((first, error)) =
        children.first_mut().and_then(|first| Some((first, validate(family).err()?)))
    {
        first.want = Err(error);
    }
    children
}

fn child(family: Family, form: Form) -> Child {
    let child =
        |failure, want| Child { kind: form.kind(), name: form.name().to_owned(), failure, want };
    let present = |content| Want::Present(Wanted { content, ..Default::default() });
    match form {
        Form::Plain(_) => child("FailedManageConfigMap", Ok(Want::Adopted)),
        Form::SecretRef(_) => child("FailedManageSecretRefs", Ok(Want::Adopted)),
        Form::Inline(inline) => child("FailedManageConfigMap", Ok(present(json!(inline.data)))),
        Form::Credentials(set) => {
            child("FailedManagePlatformCredentialsSet", credentials(family.stack, set).map(present))
        }
        Form::ConfigMapRef(template) => {
            let name = copy_name(family.stack, template);
            let listed = Form::all(family.stack)
                .any(|other| other.kind() == Kind::ConfigMap && other.name() == name);
            let has_copy = !listed && family.owned(Kind::ConfigMap, &name).is_some();
            if !has_copy && belongs(family, form) {
                return child("FailedManageConfigMapRefs", Ok(Want::Adopted));
            }
            let want = match listed {
                true => Err(format!(
                    "the copy of {template} would be {name}, which another entry names; rename one"
                )),
                false => Ok(Want::CopyOf(template.to_owned())),
            };
            Child { name, ..child("FailedManageConfigMap", want) }
        }
    }
}

fn credentials(stack: &Stack, set: &CredentialsSet) -> Result<Value, String> {
    let lacks = |what| format!("platformCredentialsSet {} needs {what}", set.name);
    let tokens = set.tokens.as_ref().ok_or_else(|| lacks("tokens"))?;
    let application = stack
        .labels()
        .get(keys::APPLICATION_LABEL)
        .ok_or_else(|| lacks("the Stack label application"))?;
    Ok(json!({"application": application, "token_version": "v2", "tokens": tokens}))
}

/// The Stack with its Pod template pointed at its copies, if that changes it.
///
/// A Stack that already runs with its copies is left alone. The 2023 variant missed some
/// references, and mending those would restart the Pods.
pub fn rewritten(family: Family, stack: &Object) -> Option<Value> {
    let running = family.deployment().is_some_and(|deployment| family.is_current(deployment));
    let mut renames = Strings::new();
    for child in children(family) {
        if let Want::CopyOf(template) = family.check(&child).ok()?
            && !(running && family.owned(child.kind, &child.name).is_some())
        {
            renames.insert(template.clone(), child.name.clone());
        }
    }
    let mut next = Some(&stack.json).filter(|_| !renames.is_empty())?.clone();
    rename_config_maps(next.pointer_mut("/spec/podTemplate/spec")?, &renames);
    (next != stack.json).then_some(next)
}
