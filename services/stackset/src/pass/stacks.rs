//! Creates and deletes Stacks, and writes their children.

use super::{Cluster, Failure, Member, Pass, memory::Advice};
use crate::{
    api::Stack,
    children::{Action, Child, Family, Want, configuration, segment},
    lifecycle::new_stack,
    object::{Kind, Object, Write},
};

impl<C: Cluster> Pass<'_, C> {
    /// Adds a Stack to the pass, with everything that it has or refers to.
    pub async fn admit(&mut self, object: Object) -> Result<(), String> {
        let mut member = Member::new(object)?;
        let name = member.stack.name().to_owned();
        member
            .stack
            .spec
            .routing
            .backend_port()
            .map_err(|error| format!("in Stack {name}, {error}"))?;
        for (kind, name) in Family::names(&member.stack) {
            self.observed.set(kind, &name, self.writer.cluster.cached(kind, &name));
        }
        for name in configuration::inline_names(&member.stack) {
            if self.family_of(&member.stack).owned(Kind::ConfigMap, &name).is_some() {
                match self.writer.read(Kind::ConfigMap, &name).await {
                    Ok(whole) => self.observed.set(Kind::ConfigMap, &name, Some(whole)),
                    Err(failure) => member.block("FailedManageConfigMap", failure),
                }
            }
        }
        let index = self.names.partition_point(|earlier| *earlier < name);
        self.names.insert(index, name);
        self.members.insert(index, member);
        Ok(())
    }

    /// Makes the current version's Stack, once.
    pub async fn create_stack(&mut self) -> Result<(), String> {
        let observed =
            self.set.status.as_ref().map(|status| status.observed_stack_version.as_str());
        let name = self.set.stack_name();
        if self.names.contains(&name) || observed == Some(self.set.version()) {
            return Ok(());
        }
        let stack =
            Object::new(Kind::Stack, new_stack(&self.set, &self.object, self.settings.support));
        let refusal = match self.writer.cluster.cached(Kind::Stack, &name) {
            Some(other) if other.is_terminating() => {
                Err(format!("an earlier Stack {name} is still being deleted"))
            }
            Some(other) => Err(other.held_by_another()),
            None => stack
                .decode::<Stack>()
                .and_then(|stack| configuration::validate(self.family_of(&stack))),
        };
        let created = match refusal {
            Ok(()) => self.writer.write(Kind::Stack, &name, Write::Create(stack.json)).await,
            Err(message) => Err(Failure::Impossible(message)),
        };
        match created {
            Ok(Some(created)) => {
                self.writer.announce(
                    &self.object,
                    "CreatedStack",
                    &format!("Created stack {name}"),
                );
                self.admit(created).await?;
            }
            Ok(None) => {}
            Err(failure) => self.fail("FailedCreateStack", failure),
        }
        Ok(())
    }

    /// Saves a Stack whose Pod template still names a ConfigMap template. This comes before the
    /// children, because it makes a new generation.
    pub async fn point_at_copies(&mut self, index: usize) {
        let Some(next) = configuration::rewritten(self.family(index), &self.members[index].object)
        else {
            return;
        };
        let (member, name) = (&mut self.members[index], &self.names[index]);
        match self.writer.write(Kind::Stack, name, Write::Replace(next)).await {
            Ok(saved) => {
                saved.into_iter().for_each(|saved| member.refresh(saved));
                self.writer.announce(
                    &member.object,
                    "UpdatedStack",
                    &format!("Updated Stack {name}"),
                );
            }
            Err(failure) => member.block("FailedManageConfigMap", failure),
        }
    }

    /// Writes a Stack's children in order, up to the first that fails.
    pub async fn write_children(&mut self, index: usize) {
        if self.members[index].blocked {
            return;
        }
        let mut standing = self.standings[index].clone();
        // Behind a segment that could not be closed, its Pods still get requests.
        let is_closed = segment::ranges(self.family(index)).is_ok_and(|it| it.hull().is_empty());
        standing.idle_since =
            standing.idle_since.filter(|_| is_closed || standing.pods.wanted == 0);
        let scale = self.lifecycle().scale(&standing, self.writer.now);
        for child in self.family(index).children(scale) {
            if let Err(failure) = self.converge(index, &child).await {
                return self.members[index].fail(child.failure, failure);
            }
        }
    }

    async fn converge(&mut self, index: usize, child: &Child) -> Result<(), Failure> {
        let family = self.family(index);
        let write = match family.action(child).map_err(Failure::Impossible)? {
            None => return Ok(()),
            Some(Action::Write(write)) => write,
            Some(Action::Copy(template)) => {
                let template = self.writer.read(child.kind, &template).await?;
                self.family(index).copy(&child.name, &template)
            }
        };
        if !matches!(child.want, Ok(Want::Present(_))) {
            return self.write_child(index, child, write).await;
        }
        let (wish, now) = (self.family(index).digest(child), self.writer.now);
        let live = self.observed.get(child.kind, &child.name);
        match self.writer.memory.advise(child.kind, &child.name, wish, live, now) {
            Advice::Accept => {}
            Advice::WaitUntil(time) => self.writer.wake_at(time),
            Advice::Write => {
                self.write_child(index, child, write).await?;
                if let Some(result) = self.observed.get(child.kind, &child.name) {
                    self.writer.memory.wrote(child.kind, wish, result, now);
                }
            }
        }
        Ok(())
    }

    pub async fn write_child(
        &mut self,
        index: usize,
        child: &Child,
        write: Write,
    ) -> Result<(), Failure> {
        let verb = match write {
            Write::Create(_) => "Created",
            Write::Delete { .. } => "Deleted",
            _ => "Updated",
        };
        let result = self.writer.write(child.kind, &child.name, write).await?;
        let before = self.observed.get(child.kind, &child.name);
        if before.map(Object::version) != result.as_ref().map(Object::version) {
            let noun = child.kind.noun();
            self.writer.announce(
                &self.members[index].object,
                &format!("{verb}{noun}"),
                &format!("{verb} {noun} {}", child.name),
            );
            // A new or repaired child may be all that a gaining Stack lacked.
            if self.standings[index].is_gaining() {
                self.writer.wake_at(self.writer.now);
            }
        }
        self.observed.set(child.kind, &child.name, result);
        Ok(())
    }

    pub async fn delete_expired(&mut self) {
        for index in 0..self.members.len() {
            let (member, name) = (&self.members[index], &self.names[index]);
            if member.expired {
                match self
                    .writer
                    .write(Kind::Stack, name, Write::Delete { uid: member.stack.uid().to_owned() })
                    .await
                {
                    Ok(_) => self.writer.announce(
                        &self.object,
                        "DeletedExcessStack",
                        &format!("Deleted excess stack {name}"),
                    ),
                    Err(failure) => self.fail("FailedDeleteStack", failure),
                }
            }
        }
    }
}
