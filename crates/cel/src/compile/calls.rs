//! Calls and operators: choosing overloads, and folding constants.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr as Syntax, LiteralValue, operators};
use postern_re2::Regex;

use super::macros::{self, MACROS};
use super::names::{hint, qualified_name};
use super::{Compiler, Typed, paths};
use crate::eval::Expr;
use crate::library::{self, Implementation, Native, Overload};
use crate::{Type, Value};

/// The API server runs these while it compiles, when their argument is a literal.
const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

impl<'c> Compiler<'c> {
    pub(super) fn call(&mut self, node: &IdedExpr, call: &'c CallExpr) -> Option<Typed> {
        let name = call.func_name.trim_start_matches('.');
        let Some(target) = call.target.as_deref() else {
            return match (name, call.args.as_slice()) {
                (operators::HAS, [argument]) => self.has(argument),
                (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => {
                    self.logic(name == operators::LOGICAL_OR, &call.args)
                }
                (
                    operators::OPT_SELECT,
                    [operand, IdedExpr { expr: Syntax::Literal(LiteralValue::String(field)), .. }],
                ) => self.optional_select(node, operand, field),
                _ => self.function(node, name, None, &call.args),
            };
        };
        if let Some(found) = macros::find(call) {
            return self.expand(found, target, &call.args);
        }
        match qualified_name(target) {
            Some(prefix) if self.is_function_namespace(&prefix, name) => {
                self.function(node, &format!("{prefix}.{name}"), None, &call.args)
            }
            _ if name == "format" => self.format(node, target, &call.args),
            _ => self.function(node, name, Some(target), &call.args),
        }
    }

    /// Whether `prefix.name(...)` is a global function, or a misspelt one, rather than a method.
    fn is_function_namespace(&self, prefix: &str, name: &str) -> bool {
        let is_variable = self.locals.iter().any(|local| local.0 == prefix)
            || self.environment.declarations.contains_key(prefix);
        library::overloads(&format!("{prefix}.{name}")).is_some()
            || !is_variable
                && library::names().any(|known| {
                    known.split_once('.').is_some_and(|(namespace, _)| namespace == prefix)
                })
    }

    fn logic(&mut self, decisive: bool, nodes: &'c [IdedExpr]) -> Option<Typed> {
        let compiled: Vec<_> =
            nodes.iter().map(|node| self.compile_as(node, &Type::Bool)).collect();
        let mut operands = Vec::new();
        for operand in compiled {
            match operand?.expr {
                Expr::Logic { decisive: same, operands: inner } if same == decisive => {
                    operands.extend(inner)
                }
                other => operands.push(other),
            }
        }
        Some(Typed::new(Expr::Logic { decisive, operands }, Type::Bool))
    }

    fn function(
        &mut self,
        node: &IdedExpr,
        name: &str,
        target: Option<&'c IdedExpr>,
        arguments: &'c [IdedExpr],
    ) -> Option<Typed> {
        let receiver = target.map(|target| self.compile(target));
        // The methods of something that is itself refused, such as `authorizer`, are no further fault.
        if matches!(receiver, Some(None)) {
            return None;
        }
        if library::overloads(name).is_none()
            || name.starts_with("jsonpatch.") && !self.environment.mutation_types
        {
            return self.unknown_function(node, name);
        }
        let operands = receiver.flatten().into_iter().chain(self.compile_all(arguments)?).collect();
        self.apply(node, name, target.is_some(), operands)
    }

    fn unknown_function(&mut self, node: &IdedExpr, name: &str) -> Option<Typed> {
        let macros = MACROS.iter().map(|entry| entry.0).chain([operators::HAS]);
        if macros.clone().any(|known| known == name) {
            let example = match name {
                operators::HAS => "has(object.spec.field)".into(),
                _ if name.starts_with("transform") => format!("items.{name}(key, value, ...)"),
                _ => format!("items.{name}(item, ...)"),
            };
            return self
                .fail(node, format!("wrong arguments for the macro '{name}': write {example}"));
        }
        let hint = hint(name, library::names().chain(macros).filter(|known| *known != name));
        self.fail(node, format!("undeclared reference to '{name}'{hint}"))
    }

    pub(super) fn apply(
        &mut self,
        node: &IdedExpr,
        name: &str,
        is_method: bool,
        operands: Vec<Typed>,
    ) -> Option<Typed> {
        let (overloads, result) = self.choose_overloads(node, name, is_method, &operands)?;
        let mut natives: Vec<Native> = Vec::new();
        let mut previous_group = None;
        for overload in overloads {
            match overload.implementation {
                Implementation::Syntax => {
                    return Some(Typed::new(special_form(name, operands)?, result));
                }
                Implementation::Search(search, dynamic) => match operands
                    .get(1)
                    .and_then(Typed::constant)
                    .and_then(Value::as_str)
                    .map(Regex::new)
                {
                    Some(Ok(regex)) => {
                        return Some(Typed::new(
                            Expr::Search(search, regex.into(), expressions(operands)),
                            result,
                        ));
                    }
                    Some(Err(error))
                        if operands.get(1).is_some_and(|pattern| pattern.is_literal) =>
                    {
                        return self.fail(node, format!("invalid {name} argument: {error}"));
                    }
                    _ => natives = vec![dynamic],
                },
                Implementation::Native(native)
                    if previous_group.replace(overload.group) != Some(overload.group) =>
                {
                    natives.push(native)
                }
                Implementation::Native(_) => {}
            }
        }
        match natives.as_slice() {
            [native] => self.fold(node, name, *native, operands, result),
            _ => Some(Typed::new(Expr::Dispatch(natives, expressions(operands)), result)),
        }
    }

    /// The overloads that the operands' types allow, and the type of the result.
    fn choose_overloads(
        &mut self,
        node: &IdedExpr,
        name: &str,
        is_method: bool,
        operands: &[Typed],
    ) -> Option<(Vec<&'static Overload>, Type)> {
        let types: Vec<Type> = operands.iter().map(|operand| operand.static_type.clone()).collect();
        let declared = library::overloads(name).unwrap_or_default();
        let (mut chosen, mut result) = (Vec::new(), None);
        for overload in declared.iter().filter(|overload| overload.signature.is_method == is_method)
        {
            let (parameters, returned) = overload.signature.instantiate(&mut self.inference);
            if self.inference.unify_all(&types, &parameters) {
                let returned = self.inference.resolve(&returned);
                result = Some(if result.is_none_or(|earlier| earlier == returned) {
                    returned
                } else {
                    Type::Dyn
                });
                chosen.push(overload);
            }
        }
        result.map(|result| (chosen, result)).or_else(|| {
            let mut given: Vec<String> =
                types.iter().map(|given| self.inference.finish(given).to_string()).collect();
            let receiver =
                if is_method && !given.is_empty() { given.remove(0) + "." } else { String::new() };
            let mut message = format!(
                "found no matching overload for '{name}' applied to '{receiver}({})'",
                given.join(", ")
            );
            if declared.len() <= 4 && name.starts_with(|first: char| first.is_ascii_alphabetic()) {
                let forms: Vec<&str> =
                    declared.iter().map(|overload| overload.signature.text.as_str()).collect();
                message += &format!("; it takes {}", forms.join(" or "));
            }
            self.fail(node, message)
        })
    }

    fn fold(
        &mut self,
        node: &IdedExpr,
        name: &str,
        native: Native,
        operands: Vec<Typed>,
        static_type: Type,
    ) -> Option<Typed> {
        let constants: Option<Vec<Value<'static>>> =
            operands.iter().map(|operand| operand.constant().cloned()).collect();
        let is_literal =
            CONVERSIONS.contains(&name) && operands.iter().all(|operand| operand.is_literal);
        let expr = match constants.map(|constants| native(&constants, &mut self.folding)) {
            Some(Ok(value)) => Expr::Constant(value),
            Some(Err(error)) if is_literal && !error.is_fatal() => {
                return self.fail(node, format!("invalid {name} argument: {error}"));
            }
            // The API server skips the left side of `in []`, and so any error in it.
            _ if name == operators::IN && operands.last().is_some_and(is_empty_list_literal) => {
                Expr::Constant(false.into())
            }
            _ => Expr::Call(native, expressions(operands)),
        };
        Some(Typed { expr, static_type, is_literal })
    }
}

fn is_empty_list_literal(operand: &Typed) -> bool {
    operand.is_literal
        && matches!((operand.constant(), &operand.static_type), (Some(Value::List(list)), Type::List(_)) if list.is_empty())
}

fn expressions(operands: Vec<Typed>) -> Vec<Expr> {
    operands.into_iter().map(|operand| operand.expr).collect()
}

/// The functions that are more than a call on evaluated operands.
fn special_form(name: &str, operands: Vec<Typed>) -> Option<Expr> {
    let mut operands = expressions(operands).into_iter();
    let first = operands.next()?;
    Some(match name {
        operators::LOGICAL_NOT => Expr::Not(first.into()),
        operators::CONDITIONAL => {
            Expr::Conditional([first, operands.next()?, operands.next()?].into())
        }
        operators::INDEX | operators::OPT_INDEX => {
            paths::index(first, operands.next()?, name == operators::OPT_INDEX)
        }
        "or" => Expr::Or([first, operands.next()?].into()),
        "orValue" => Expr::OrValue([first, operands.next()?].into()),
        "hasValue" => Expr::HasValue(first.into()),
        _ => return None,
    })
}
