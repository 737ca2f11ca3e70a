//! Interchangeable replicas, of which one is used until it fails.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The replicas, and which is in use.
pub struct Rotation<T> {
    replicas: Vec<T>,
    current: AtomicUsize,
}

/// One call's try at a replica. Unless the replica answers, later calls start with the next. That
/// passes over one that hangs until the caller gives up, too.
pub struct Turn<'a, T> {
    /// The replica to call.
    pub replica: &'a T,
    rotation: &'a Rotation<T>,
    suspect: Option<usize>,
}

impl<T> Rotation<T> {
    /// A turn at the replica in use, then at each other.
    pub fn turns(&self) -> impl Iterator<Item = Turn<'_, T>> {
        let in_order = self.replicas.iter().enumerate().cycle().skip(self.current.load(Relaxed));
        let turn = |(index, replica)| Turn { replica, rotation: self, suspect: Some(index) };
        in_order.take(self.replicas.len()).map(turn)
    }
}

impl<T> FromIterator<T> for Rotation<T> {
    fn from_iter<I: IntoIterator<Item = T>>(replicas: I) -> Self {
        Self { replicas: replicas.into_iter().collect(), current: AtomicUsize::new(0) }
    }
}

impl<T> Turn<'_, T> {
    /// Keeps the replica in use.
    pub fn answered(mut self) {
        self.suspect = None;
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let Some(index) = self.suspect else { return };
        let Rotation { replicas, current } = self.rotation;
        // Another call may have moved on already.
        let _ = current.compare_exchange(index, (index + 1) % replicas.len(), Relaxed, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_used_until_it_fails_and_a_late_failure_moves_nothing() {
        let rotation = Rotation::from_iter(['a', 'b', 'c']);
        let first = || rotation.turns().next().unwrap();
        let (one, late) = (first(), first());
        drop(one);
        first().answered();
        drop(first());
        drop(late);
        assert_eq!(rotation.turns().map(|turn| *turn.replica).collect::<String>(), "cab");
    }
}
