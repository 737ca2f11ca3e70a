//! How far a [`crate::When`] has got, which decides what may be said next.

/// No action yet: the filter may be narrowed.
pub struct Filtering;
/// The last action was `A`: its options may be set.
pub struct After<A>(A);
/// `mutate`.
pub struct Mutate;
/// `validate`.
pub struct Validate;
/// `watch`.
pub struct Watch;
/// `reconcile`.
pub struct Reconcile;
/// `finalize`.
pub struct Finalize;

/// The actions that take part in admission.
pub trait Admit {}
impl Admit for Mutate {}
impl Admit for Validate {}

/// The actions that may write a status.
pub trait WritesStatus {}
impl WritesStatus for Reconcile {}
impl WritesStatus for Finalize {}

/// The actions that updates wake.
pub trait Woken {}
impl Woken for Watch {}
impl Woken for Reconcile {}
