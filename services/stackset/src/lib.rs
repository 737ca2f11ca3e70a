//! The StackSet controller: versioned stacks and traffic switching.
