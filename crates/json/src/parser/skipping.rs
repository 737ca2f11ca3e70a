//! Checks a value without indexing it.
//!
//! It only ever vouches for a value. Whatever it gives up on is indexed, which names any fault.

use super::{Cursor, Stops};

/// The end of the array or object at `cursor`, if it is well formed and nests at most `levels`.
#[inline(never)]
pub(super) fn end_of_container(mut cursor: Cursor<'_>, levels: usize) -> Option<usize> {
    // A bit for each open container, set for an object, under a bit that marks the top.
    let mut open: u64 = 1;
    let full = 1 << levels.min(63);
    let mut stops = Stops::UNSEARCHED;
    loop {
        match cursor.next_token()? {
            b'"' => {
                cursor.at += 1;
                pass_string(&mut cursor, &mut stops)?;
            }
            b'{' if open < full => {
                cursor.at += 1;
                if cursor.peek() == Some(b'"') || !cursor.take(b'}') {
                    open = open << 1 | 1;
                    pass_key(&mut cursor, &mut stops, open < full)?;
                    continue;
                }
            }
            b'[' if open < full => {
                cursor.at += 1;
                if !cursor.take(b']') {
                    open <<= 1;
                    continue;
                }
            }
            _ => cursor.at = cursor.bare_value().ok()?.1,
        }
        loop {
            if open == 1 {
                return Some(cursor.at);
            }
            let in_object = open & 1 == 1;
            if cursor.take(b',') {
                if in_object {
                    pass_key(&mut cursor, &mut stops, open < full)?;
                }
                break;
            }
            cursor.take(if in_object { b'}' } else { b']' }).then_some(())?;
            open >>= 1;
        }
    }
}

/// `has_room` says whether the member's value may be a container.
#[inline(always)]
fn pass_key(cursor: &mut Cursor<'_>, stops: &mut Stops, has_room: bool) -> Option<()> {
    cursor.take(b'"').then_some(())?;
    pass_string(cursor, stops)?;
    // Most members in `managedFields` end like this, and are passed whole.
    while cursor.rest().starts_with(b":{},\"") && has_room {
        cursor.at += 5;
        pass_string(cursor, stops)?;
    }
    cursor.take(b':').then_some(())
}

/// Passes the rest of a string whose opening quote has been taken.
#[inline(always)]
fn pass_string(cursor: &mut Cursor<'_>, stops: &mut Stops) -> Option<()> {
    loop {
        let special = stops.pass_plain_text(cursor)?;
        cursor.at += 1;
        match special {
            b'"' => return Some(()),
            // The keys in `managedFields` are full of these.
            b'\\' if cursor.peek() == Some(b'"') => cursor.at += 1,
            b'\\' => cursor.at = cursor.escape().ok()?.1,
            _ => return None,
        }
    }
}
