//! Points and shapes as they are written.

use leasehold_world::{DVec2, DVec3, Shape};
use serde::{Deserialize, Deserializer, de::Error};

/// Read into a plain array, a longer list would lose its end, and `[x, y, z]` would pass for `[x, z]`.
#[derive(Clone, Copy)]
pub struct Exactly<T, const N: usize>(pub [T; N]);

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for Exactly<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let axes = if N == 2 { "x and z" } else { "x, y and z" };
        Vec::deserialize(deserializer)?.try_into().map(Self).map_err(|given: Vec<T>| {
            D::Error::custom(format!("this takes {N} numbers, for {axes}, and has {}", given.len()))
        })
    }
}

impl From<Exactly<f64, 3>> for DVec3 {
    fn from(point: Exactly<f64, 3>) -> Self {
        point.0.into()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ShapeTable {
    Box { min: Exactly<f64, 3>, max: Exactly<f64, 3> },
    Sphere { centre: Exactly<f64, 3>, radius: f64 },
    Polygon { points: Vec<Exactly<f64, 2>>, bottom: f64, top: f64 },
}

impl From<ShapeTable> for Shape {
    fn from(table: ShapeTable) -> Self {
        match table {
            ShapeTable::Box { min, max } => Self::Box { min: min.into(), max: max.into() },
            ShapeTable::Sphere { centre, radius } => Self::Sphere { centre: centre.into(), radius },
            ShapeTable::Polygon { points, bottom, top } => Self::Polygon {
                points: points.iter().map(|point| DVec2::from(point.0)).collect(),
                bottom,
                top,
            },
        }
    }
}
