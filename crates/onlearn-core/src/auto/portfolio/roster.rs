//! Who is in a portfolio: members leave when they add little or memory runs short, and join after a drift.

use super::Portfolio;
use crate::Result;
use crate::auto::stack::{FITTED, PLACES, STREAMING};
use crate::auto::streaming::{Member, Streaming};

/// Losers are looked for every this many rows.
const REVIEW_EVERY: u64 = 2048;
/// Beside kernels, a member with no more features than this costs too little to be worth retiring.
const CHEAP: usize = 64;
/// The deviations by which a member's weight must pass 0 for it to stay. `auto-linear` asks for more.
const EVIDENCE_BESIDE_KERNELS: f64 = 2.0;
const EVIDENCE_FOR_SPEED: f64 = 4.0;

impl Portfolio {
    /// Retires members, the least needed first, until so many features and outputs fit in memory.
    pub(super) fn make_room(&mut self, dimension: usize, features: usize, outputs: usize) -> Result<()> {
        loop {
            let streaming = Streaming::memory_for(self.streaming.members().count(), features, outputs);
            let bytes = (4 * dimension).max(self.numbering.memory()) as f64 + streaming + self.fitted.memory() as f64;
            if bytes <= self.max_memory.0 as f64 {
                return Ok(());
            }
            let streaming = self.streaming.members().skip(1).last().map(|(member, _)| member.place());
            let fitted = self.fitted.members.iter().rposition(Option::is_some).map(|seat| FITTED.start + seat);
            match streaming.or(fitted) {
                Some(place) => self.retire(place),
                None => {
                    return self.max_memory.check(bytes, "the smallest portfolio", "use fewer features (--hash-bits)");
                }
            }
            self.record.is_cramped = true;
        }
    }

    /// Now and then, once the fits are over, drops the member that adds least, unless it clearly adds something.
    #[inline]
    pub(super) fn review(&mut self) {
        let (rows, stack) = (self.record.labels.rows(), &self.record.stack);
        if !rows.is_multiple_of(REVIEW_EVERY) || rows == REVIEW_EVERY || !self.fitted.is_finished() {
            return;
        }
        let enough = if self.kernels { EVIDENCE_BESIDE_KERNELS } else { EVIDENCE_FOR_SPEED };
        let losers = (STREAMING.start..PLACES).filter(|&place| self.may_go(place) && stack.evidence(place) < enough);
        if let Some(place) = losers.min_by(|&a, &b| stack.evidence(a).total_cmp(&stack.evidence(b))) {
            self.retire(place);
        }
    }

    /// The best streaming member always stays, since only those can take in new features.
    fn may_go(&self, place: usize) -> bool {
        let stack = &self.record.stack;
        match FITTED.contains(&place).then(|| &self.fitted.members[place - FITTED.start]) {
            Some(Some(member)) if self.kernels => member.basis.len() > CHEAP && stack.best(FITTED) != Some(place),
            Some(member) => member.is_some() && stack.leader() != place,
            None if self.kernels => {
                place == Member::Paired.place() && stack.is_active(place) && stack.leader() != place
            }
            None => stack.is_active(place) && stack.best(STREAMING) != Some(place),
        }
    }

    pub(super) fn retire(&mut self, place: usize) {
        if FITTED.contains(&place) {
            return self.fitted.retire(place - FITTED.start, &mut self.record.stack);
        }
        self.streaming.retire(Member::ALL[place - STREAMING.start]);
        self.record.stack.retire(place);
    }

    /// After a change of concept, starts the fits again, and gives the streaming members that lost another chance.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.record.drifts = self.record.drifts.saturating_add(1);
        self.fitted.restart(&mut self.record.stack);
        if !self.record.is_cramped {
            self.record.stack.retire(Member::Young.place());
            for member in [Member::Young, Member::Fast, Member::Raw] {
                if member.does(self.shape.task) && !self.record.stack.is_active(member.place()) {
                    self.streaming.start(member, &self.shape, self.max_memory)?;
                    self.record.stack.admit(member.place());
                }
            }
        }
        self.record.stack.doubt_all(0.5);
        Ok(())
    }
}
