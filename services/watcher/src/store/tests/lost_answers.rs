use super::*;

/// The answer to `operation` on a key that holds `before`, and what the key holds afterwards.
async fn after(
    before: Option<&str>,
    operation: Operation,
    mishaps: &[Mishap],
) -> (Option<Answer>, Option<String>) {
    let fixture = Fixture::new(StoreLimits::default()).await;
    if let Some(value) = before {
        fixture.write("k", set(value)).await.unwrap();
    }
    fixture.storage.mishaps.lock().unwrap().extend(mishaps);
    let answer = match fixture.write("k", operation).await {
        Err(Error::Ambiguous(_)) => None,
        answer => Some(answer.unwrap()),
    };
    (answer, fixture.value("k").await)
}

fn lost(made: bool, then: &'static [Option<&'static str>]) -> Mishap {
    Mishap::Lost { made, then }
}

#[tokio::test]
async fn an_increment_is_made_once() {
    let sum = |sum: i64, value: &str| (Some(Answer::Sum(sum)), Some(value.to_owned()));
    for mishaps in [
        &[lost(true, &[])][..],
        &[lost(false, &[])],
        &[Mishap::Busy, lost(false, &[]), Mishap::Busy, lost(true, &[])],
    ] {
        assert_eq!(after(Some("1"), ADD_ONE, mishaps).await, sum(2, "2"));
    }
    assert_eq!(after(None, ADD_ONE, &[lost(true, &[])]).await, sum(1, "1"));
    assert_eq!(after(Some("1"), ADD_ONE, &[lost(true, &[Some("3")])]).await, sum(2, "3"));
    assert_eq!(after(Some("1"), ADD_ONE, &[lost(false, &[Some("2")])]).await, sum(3, "3"));
}

#[tokio::test]
async fn a_swap_knows_its_own_write_from_an_equal_one() {
    let attempt =
        async |mishap| after(Some("free"), swap(Some("free"), Some("held")), &[mishap]).await.0;
    assert_eq!(attempt(lost(true, &[])).await, Some(Answer::Done));
    assert_eq!(attempt(lost(true, &[Some("free")])).await, Some(Answer::Done));
    assert_eq!(attempt(lost(false, &[Some("held")])).await, Some(Answer::Differs));
}

#[tokio::test]
async fn what_cannot_be_known_is_said_to_be_unknown() {
    let many = &[Some("9"); 16];
    assert_eq!(after(Some("1"), ADD_ONE, &[lost(true, many)]).await, (None, Some("9".into())));
    assert_eq!(after(None, ADD_ONE, &[lost(true, &[None])]).await, (None, None));
    assert_eq!(
        after(Some("a"), swap(Some("a"), None), &[lost(false, &[None])]).await,
        (None, None)
    );
}

#[tokio::test]
async fn a_set_or_a_removal_is_repeated() {
    let done = |value: Option<&str>| (Some(Answer::Done), value.map(str::to_owned));
    assert_eq!(after(None, set("a"), &[lost(false, &[])]).await, done(Some("a")));
    assert_eq!(after(Some("a"), Operation::Remove, &[lost(true, &[])]).await, done(None));
    assert_eq!(after(Some("a"), Operation::Remove, &[lost(false, &[])]).await, done(None));
}
