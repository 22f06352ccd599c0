//! Shards that are merged give what one run would have.

use super::*;
use onlearn_core::{Affine, Alignment, Shard};

fn merge(
    ours: &mut dyn Learner,
    theirs: &dyn Learner,
    base: Option<&dyn Learner>,
    alignment: &Alignment,
) -> Result<()> {
    ours.merge(Shard { learner: theirs, base, alignment })
}

/// The merge of runs over each 200 rows after the first `shared`, which they all start from.
fn merged(line: &str, rows: Rows<'_>, task: Task, shared: usize) -> Result<Box<dyn Learner>> {
    let base = trained(line, rows.slice(0..shared), task);
    let mut shards = rows.slice(shared..rows.len()).chunks(200).map(|rows| {
        let mut shard = loaded(line, task, &saved(&*base)).unwrap();
        learn(&mut *shard, rows, task);
        shard
    });
    let mut total = shards.next().unwrap();
    shards.try_for_each(|shard| merge(&mut *total, &*shard, (shared > 0).then_some(&*base), &Alignment::default()))?;
    loaded(line, task, &saved(&*total))
}

#[test]
fn least_squares_over_a_common_embedding_equals_the_single_run() {
    for (line, task, shared) in [
        ("krls width=1 budget=30 intercept linear=1", Task::Multiclass, 100),
        ("krls width=1 budget=30", Task::Binary, 100),
        ("rls width=1 budget=30 nystrom", Task::Regression, 100),
        ("rls width=1 budget=30 fourier", Task::Regression, 0),
    ] {
        let (batch, unseen) = (stream(task, 900, 3, 1), stream(task, 50, 3, 2));
        let expected = predict(&*trained(line, batch.rows(), task), unseen.rows(), task);
        assert_near(
            &predict(&*merged(line, batch.rows(), task, shared).unwrap(), unseen.rows(), task),
            &expected,
            1e-7,
            line,
        );
    }
}

#[test]
fn shards_with_dictionaries_of_their_own_come_close_to_the_single_run() {
    let task = Task::Regression;
    let (batch, unseen) = (stream(task, 800, 3, 3), stream(task, 500, 3, 4));
    for line in ["krls width=1.5 intercept", "krls width=1.5 budget=40 intercept", "ons intercept", "fogd width=1"] {
        let held_out = |learner: Box<dyn Learner>| error(task, unseen.rows(), &predict(&*learner, unseen.rows(), task));
        let (single, quarter) = (trained(line, batch.rows(), task), trained(line, batch.rows().slice(0..200), task));
        // An average makes no more progress than its shards did.
        let bound = 1.1 * held_out(if line.starts_with("fogd") { quarter } else { single });
        let found = held_out(merged(line, batch.rows(), task, 0).unwrap());
        assert!(found < bound, "{line}: {found} is over {bound}");
    }
}

#[test]
fn a_shard_in_other_units_and_columns_is_converted() {
    let (task, line) = (Task::Regression, "krls width=1 budget=1 tolerance=2 linear=1 ridge=1e-3 intercept");
    let batch = stream(task, 200, 2, 5);
    let mut theirs = Batch::default();
    for row in batch.rows().slice(100..200).iter() {
        theirs.push(1, (row.values[1] - 3.0) / 2.0);
        theirs.push(2, row.values[0]);
        theirs.end_row((row.target + 1.0) / 5.0, 1.0);
    }
    let alignment = Alignment {
        indices: vec![0, 2, 1],
        units: [(2, Affine { offset: -1.5, factor: 2.0 })].into(),
        target: Affine { offset: 0.2, factor: 5.0 },
        ..Alignment::default()
    };
    let mut ours = trained(line, batch.rows().slice(0..100), task);
    merge(&mut *ours, &*trained(line, theirs.rows(), task), None, &alignment).unwrap();
    let expected = predict(&*trained(line, batch.rows(), task), batch.rows(), task);
    assert_near(&predict(&*ours, batch.rows(), task), &expected, 1e-8, line);
}

#[test]
fn a_shard_that_saw_two_of_three_classes_counts_against_the_third() {
    let (line, task) = ("krls kernel=polynomial width=1 tolerance=1e-9", Task::Multiclass);
    let (three, two) = (stream(task, 100, 2, 6), stream(Task::Binary, 100, 2, 7));
    let renamed = Batch { targets: two.targets.iter().map(|class| 2.0 - 2.0 * class).collect(), ..two.clone() };
    let (mut ours, mut single) = (trained(line, three.rows(), task), trained(line, three.rows(), task));
    let alignment = Alignment { classes: vec![2, 0], ..Alignment::default() };
    merge(&mut *ours, &*trained(line, two.rows(), Task::Binary), None, &alignment).unwrap();
    learn(&mut *single, renamed.rows(), task);
    assert_near(&predict(&*ours, three.rows(), task), &predict(&*single, three.rows(), task), 1e-2, line);
}

#[test]
fn what_cannot_be_merged_is_refused_and_left_as_it_was() {
    let task = Task::Regression;
    let (first, second) = (stream(task, 100, 2, 8), stream(task, 100, 2, 9));
    let unmergeable = small(task).filter(|line| !["ons", "krls", "fogd"].iter().any(|name| line.starts_with(name)));
    for line in unmergeable.chain(["rls width=1 nystrom"]) {
        let mut ours = trained(line, first.rows(), task);
        let before = saved(&*ours);
        let error = merge(&mut *ours, &*trained(line, second.rows(), task), None, &Alignment::default()).unwrap_err();
        assert!(error.cause().contains("krls") && saved(&*ours) == before, "{line}: {error}");
    }
    let [mut ours, theirs, stranger] = [&first, &first, &second].map(|rows| trained("krls width=1", rows.rows(), task));
    assert!(merge(&mut *ours, &*theirs, Some(&*stranger), &Alignment::default()).is_err());
    let wider = trained("fogd width=2", first.rows(), task);
    assert!(merge(&mut *trained("fogd width=1", first.rows(), task), &*wider, None, &Alignment::default()).is_err());
}

#[test]
fn a_shard_that_outgrew_the_scale_of_a_short_base_still_merges() {
    let (line, task) = ("krls standard intercept", Task::Regression);
    let (first, mut later) = (stream(task, 300, 2, 10), stream(task, 800, 2, 11));
    later.values.iter_mut().for_each(|value| *value *= 50.0);
    let [mut ours, base, mut theirs] = [(); 3].map(|()| trained(line, first.rows(), task));
    learn(&mut *ours, later.rows().slice(0..400), task);
    learn(&mut *theirs, later.rows().slice(400..800), task);
    let loss = |learner: &dyn Learner| error(task, later.rows(), &predict(learner, later.rows(), task));
    let before = loss(&*ours);
    merge(&mut *ours, &*theirs, Some(&*base), &Alignment::default()).unwrap();
    assert!(loss(&*ours) < before);
}
