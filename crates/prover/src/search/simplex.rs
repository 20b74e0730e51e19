//! The dual simplex method, in exact fractions.
//!
//! Floating point cannot tell 2^256 - 1 from 2^256, which is what decides whether there is a carry.
//! The linear programs here are also nearly solved from the start: every column is bounded, and a
//! defined column depends only on earlier columns. So a row joins the tableau only once it is
//! violated.

use std::collections::BTreeMap;

use dashu_int::ops::Abs;
use dashu_ratio::RBig;

const MAX_PIVOTS: usize = 400;

/// A linear form, as a map from each column's index to its coefficient.
pub(super) type Row = BTreeMap<usize, RBig>;

pub(super) struct Column {
    pub(super) low: RBig,
    /// The column's upper bound. Only a column that has a definition may be unbounded.
    pub(super) high: Option<RBig>,
    /// The column's value as a linear form in earlier columns, or `None` if the column is
    /// independent.
    pub(super) definition: Option<Row>,
}

pub(super) enum Outcome {
    /// The linear program is infeasible. This linear form proves it: the equations that define the
    /// columns make it zero, but the columns' bounds make it negative.
    Impossible(Row),
    /// The linear program is feasible, and these values of its variables meet every bound.
    Possible(Vec<RBig>),
}

/// Decides whether all columns can meet their bounds, by maximising the column `objective` and
/// comparing it with its lower bound. Returns `None` if that takes too many pivots.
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

    for _ in 0..MAX_PIVOTS {
        let values = tableau.values();
        let too_low = |&column: &usize| values[column] < columns[column].low;
        let too_high = |&column: &usize| {
            columns[column].high.as_ref().is_some_and(|high| values[column] > *high)
        };
        let violated = Some(objective).filter(too_low).or_else(|| {
            (0..columns.len()).rev().find(|column| too_low(column) || too_high(column))
        });
        let Some(leaving) = violated else { return Some(Outcome::Possible(values)) };

        // `row` is a form that must be zero. Its sign is chosen so that it is negative while the
        // leaving column is at the violated bound.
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
    /// The column is basic: it equals this row, in which every column is at a bound.
    Basic(Row),
    /// The column has no row in the tableau yet, so its value is computed from
    /// `Column::definition`.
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

    /// Expresses a column as a linear form in the columns that are at a bound.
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

    /// Chooses the entering column, which raises `row` at the least cost to the objective. Ties go
    /// to the column that can raise `row` the most.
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

    /// Makes `column` a basic variable. `zero` is a linear form that equals 0. This method solves
    /// that equation for `column`, and substitutes the result into the other rows.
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
