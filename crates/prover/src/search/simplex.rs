//! The dual simplex method in exact fractions.
//!
//! Floating point cannot tell 2^256 - 1 from 2^256, which is the question that a carry asks. The
//! programs here are also nearly solved at the start: every column is bounded, and each defined
//! one depends only on those before it. So a row joins the tableau only once it is violated.

use std::collections::BTreeMap;

use dashu_int::ops::Abs;
use dashu_ratio::RBig;

const MOST_PIVOTS: usize = 400;

/// A linear form: coefficients by column.
pub(super) type Row = BTreeMap<usize, RBig>;

pub(super) struct Column {
    pub(super) low: RBig,
    /// Only a defined column may lack one.
    pub(super) high: Option<RBig>,
    /// Its value, in earlier columns.
    pub(super) definition: Option<Row>,
}

pub(super) enum Outcome {
    /// A form that the definitions make zero, but that the bounds make negative.
    Impossible(Row),
    /// A value for each column that meets every bound.
    Possible(Vec<RBig>),
}

/// Decides whether the columns can meet their bounds, by driving `objective` down to its lower one.
pub(super) fn maximise(columns: &[Column], objective: usize) -> Option<Outcome> {
    let free = columns.iter().map(|column| match column.definition {
        Some(_) => State::Defined,
        None => State::AtLow,
    });
    let mut tableau = Tableau { columns, states: free.collect() };
    let costs = tableau.express(objective);
    for (&column, cost) in &costs {
        if *cost > RBig::ZERO {
            tableau.states[column] = State::AtHigh;
        }
    }
    tableau.states[objective] = State::Basic(costs);

    for _ in 0..MOST_PIVOTS {
        let values = tableau.values();
        let too_low = |&column: &usize| values[column] < columns[column].low;
        let too_high = |&column: &usize| {
            columns[column].high.as_ref().is_some_and(|high| values[column] > *high)
        };
        let violated = Some(objective).filter(too_low).or_else(|| {
            (0..columns.len()).rev().find(|column| too_low(column) || too_high(column))
        });
        let Some(leaving) = violated else { return Some(Outcome::Possible(values)) };

        // This form is zero, and too small as things stand.
        let rising = too_low(&leaving);
        let mut row = tableau.express(leaving);
        row.insert(leaving, RBig::NEG_ONE);
        if !rising {
            row.values_mut().for_each(|coefficient| *coefficient = -&*coefficient);
        }
        match tableau.entering(&row, &tableau.express(objective)) {
            Some(entering) if leaving != objective => {
                tableau.states[leaving] = if rising { State::AtLow } else { State::AtHigh };
                tableau.solve_for(entering, row);
            }
            _ => return Some(Outcome::Impossible(row)),
        }
    }
    None
}

enum State {
    AtLow,
    AtHigh,
    /// Given by this row, whose columns are all at a bound.
    Basic(Row),
    /// Given by its definition.
    Defined,
}

struct Tableau<'a> {
    columns: &'a [Column],
    states: Vec<State>,
}

impl Tableau<'_> {
    fn row(&self, column: usize) -> Option<&Row> {
        match &self.states[column] {
            State::Basic(row) => Some(row),
            State::Defined => self.columns[column].definition.as_ref(),
            State::AtLow | State::AtHigh => None,
        }
    }

    /// A column in terms of those at a bound.
    fn express(&self, column: usize) -> Row {
        let (mut pending, mut done) = (Row::from([(column, RBig::ONE)]), Row::new());
        while let Some((column, weight)) = pending.pop_last() {
            match (&self.states[column], self.row(column)) {
                (State::Defined, Some(definition)) => {
                    add_multiple(&mut pending, definition, &weight)
                }
                (_, Some(row)) => add_multiple(&mut done, row, &weight),
                (_, None) => add_multiple(&mut done, &Row::from([(column, RBig::ONE)]), &weight),
            }
        }
        done
    }

    fn values(&self) -> Vec<RBig> {
        let at_bound = self.columns.iter().zip(&self.states).map(|(column, state)| {
            match (state, &column.high) {
                (State::AtHigh, Some(high)) => high.clone(),
                _ => column.low.clone(),
            }
        });
        let mut values: Vec<_> = at_bound.collect();
        for column in 0..values.len() {
            if let Some(row) = self.row(column) {
                let terms = row.iter().map(|(&other, coefficient)| coefficient * &values[other]);
                values[column] = terms.fold(RBig::ZERO, |sum, term| sum + term);
            }
        }
        values
    }

    /// The column that raises `row` at the least cost; of equals, the one that can raise it most.
    fn entering(&self, row: &Row, costs: &Row) -> Option<usize> {
        let candidates = row.iter().filter_map(|(&index, coefficient)| {
            let column = &self.columns[index];
            let helps = match self.states[index] {
                State::AtLow => *coefficient > RBig::ZERO,
                State::AtHigh => *coefficient < RBig::ZERO,
                State::Basic(_) | State::Defined => false,
            };
            (helps && column.high.as_ref() != Some(&column.low)).then(|| {
                let cost = costs.get(&index).map_or(RBig::ZERO, |cost| (cost / coefficient).abs());
                let reach =
                    column.high.as_ref().map(|high| -((high - &column.low) * coefficient).abs());
                (cost, reach, index)
            })
        });
        candidates.min().map(|(_, _, index)| index)
    }

    /// Makes `column` basic, by the equation `zero = 0`.
    fn solve_for(&mut self, column: usize, mut zero: Row) {
        let divisor = -zero.remove(&column).expect("the entering column is in the row");
        zero.values_mut().for_each(|coefficient| *coefficient /= &divisor);
        for state in &mut self.states {
            if let State::Basic(row) = state
                && let Some(weight) = row.remove(&column)
            {
                add_multiple(row, &zero, &weight);
            }
        }
        self.states[column] = State::Basic(zero);
    }
}

pub(super) fn add_multiple(sum: &mut Row, row: &Row, weight: &RBig) {
    for (&column, coefficient) in row {
        let entry = sum.entry(column).or_default();
        *entry += coefficient * weight;
        if entry.is_zero() {
            sum.remove(&column);
        }
    }
}
