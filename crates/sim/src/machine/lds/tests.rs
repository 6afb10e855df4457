//! The detector against the definition of a race, which compares every access with every earlier one.

use super::*;

const WAVES: usize = 3;
const BYTES: usize = 64;

struct NoSource;

impl SourceMap for NoSource {
    fn locate(&self, error: Error, _: u32) -> Error {
        error
    }

    fn note(&self, message: &str, _: u32) -> Error {
        Error::new(message)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Debug)]
struct Access {
    wave: usize,
    epoch: u32,
    kind: Kind,
    bytes: Range<usize>,
}

impl Access {
    fn races_with(&self, other: &Self) -> bool {
        let overlaps = self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end;
        let commutes = self.kind == other.kind && self.kind != Kind::Write;
        self.wave != other.wave && self.epoch == other.epoch && overlaps && !commutes
    }

    /// Makes the access. No two `id`s write the same value.
    fn make(&self, lds: &mut Lds, id: u8) -> Result<()> {
        let first = Status::new(self.wave, 64, 64 * WAVES);
        let status = Status { barriers_reached: self.epoch, barriers_passed: self.epoch, ..first };
        let data = vec![id; self.bytes.len()];
        let kind = match self.kind {
            Kind::Read => AccessKind::Read,
            Kind::Write => AccessKind::Write(&data),
            Kind::Atomic => AccessKind::Atomic,
        };
        let bytes = lds.bytes(&status, self.bytes.start as u64, data.len(), kind, id.into())?;
        if self.kind != Kind::Read {
            bytes.copy_from_slice(&data);
        }
        Ok(())
    }
}

#[test]
fn exactly_the_first_race_of_a_random_history_is_found() {
    let mut races = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lds = Lds::new(BYTES as u32, Arc::new(NoSource));
        let mut history = vec![Access { wave: 0, epoch: 0, kind: Kind::Write, bytes: 0..BYTES }];
        history[0].make(&mut lds, 0).unwrap();
        let mut epoch = 1;
        for id in 1..10 {
            epoch += u32::from(random.u8(..4) == 0);
            let size = 1 << random.u32(..5);
            let start = size * random.usize(..BYTES / size);
            let kind = random.choice([Kind::Read, Kind::Write, Kind::Atomic]).unwrap();
            let access = Access { wave: random.usize(..WAVES), epoch, kind, bytes: start..start + size };
            let is_race = history.iter().any(|earlier| earlier.races_with(&access));
            assert_eq!(access.make(&mut lds, id).is_err(), is_race, "{access:?} after {history:#?}");
            if is_race {
                races += 1;
                break;
            }
            history.push(access);
        }
    }
    assert!((500..2500).contains(&races), "{races} histories have a race, so one outcome is hardly tested");
}
