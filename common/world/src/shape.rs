use std::f64::consts::PI;

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use crate::limits::{COORDINATE, NAME_LIST_BYTES, POLYGON_POINTS};

/// A box along the axes, with its faces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub fn around(centre: DVec3, radius: f64) -> Self {
        Self { min: centre - radius, max: centre + radius }
    }

    pub fn grown(self, by: f64) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    pub fn contains(&self, point: DVec3) -> bool {
        self.min.cmple(point).all() && point.cmple(self.max).all()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    /// False also if a coordinate is not a number.
    pub fn is_within_limit(&self) -> bool {
        let world = Self::around(DVec3::ZERO, COORDINATE);
        world.contains(self.min) && world.contains(self.max)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    #[error("its size must be above zero in every direction")]
    Empty,
    #[error("its coordinates must be numbers within ±{COORDINATE}")]
    Coordinates,
    #[error("a polygon has 3 to {POLYGON_POINTS} points")]
    Points,
    #[error("its entry rule may have {NAME_LIST_BYTES} bytes of names at most")]
    Names,
}

/// The volume of a zone or an obstacle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Shape {
    Box {
        min: DVec3,
        max: DVec3,
    },
    Sphere {
        centre: DVec3,
        radius: f64,
    },
    /// An outline of (x, z) points, from `bottom` up to `top`.
    Polygon {
        points: Vec<DVec2>,
        bottom: f64,
        top: f64,
    },
}

fn edges(points: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> {
    points.iter().copied().zip(points.iter().copied().cycle().skip(1))
}

impl Shape {
    pub fn check(&self) -> Result<(), ShapeError> {
        match self {
            Self::Polygon { points, .. } if !(3..=POLYGON_POINTS).contains(&points.len()) => {
                Err(ShapeError::Points)
            }
            Self::Polygon { points, .. } if !points.iter().all(|point| point.is_finite()) => {
                Err(ShapeError::Coordinates)
            }
            _ if !self.bounds().is_within_limit() => Err(ShapeError::Coordinates),
            _ if !self.bounds().min.cmplt(self.bounds().max).all() => Err(ShapeError::Empty),
            _ => Ok(()),
        }
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Box { min, max } => Bounds { min: *min, max: *max },
            Self::Sphere { centre, radius } => Bounds::around(*centre, *radius),
            Self::Polygon { points, bottom, top } => {
                let low = points.iter().copied().fold(DVec2::MAX, DVec2::min);
                let high = points.iter().copied().fold(DVec2::MIN, DVec2::max);
                Bounds { min: DVec3::new(low.x, *bottom, low.y), max: DVec3::new(high.x, *top, high.y) }
            }
        }
    }

    pub fn volume(&self) -> f64 {
        match self {
            Self::Box { min, max } => (*max - *min).element_product(),
            Self::Sphere { radius, .. } => 4.0 / 3.0 * PI * radius.powi(3),
            Self::Polygon { points, bottom, top } => {
                let twice_area: f64 =
                    edges(points).map(|(a, b)| (a - points[0]).perp_dot(b - points[0])).sum();
                twice_area.abs() / 2.0 * (top - bottom)
            }
        }
    }

    /// Zero inside.
    pub fn distance(&self, point: DVec3) -> f64 {
        match self {
            Self::Box { min, max } => point.clamp(*min, *max).distance(point),
            Self::Sphere { centre, radius } => (centre.distance(point) - radius).max(0.0),
            Self::Polygon { points, bottom, top } => {
                outline_distance(points, point.xz()).hypot(point.y.clamp(*bottom, *top) - point.y)
            }
        }
    }

    pub fn contains(&self, point: DVec3) -> bool {
        self.distance(point) == 0.0
    }
}

fn outline_distance(points: &[DVec2], point: DVec2) -> f64 {
    let (mut is_inside, mut nearest) = (false, f64::MAX);
    for (a, b) in edges(points) {
        let (edge, offset) = (b - a, point - a);
        is_inside ^= (a.y > point.y) != (b.y > point.y) && offset.x < edge.x * offset.y / edge.y;
        let along = (offset.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        nearest = nearest.min(offset.distance_squared(edge * along));
    }
    if is_inside { 0.0 } else { nearest.sqrt() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concave_polygon_has_its_notch_and_its_height() {
        let points =
            [(0, 0), (4, 0), (4, 2), (2, 2), (2, 4), (0, 4)].map(|(x, z)| DVec2::new(x.into(), z.into()));
        let shape = Shape::Polygon { points: points.into(), bottom: 0.0, top: 2.0 };
        assert_eq!((shape.check(), shape.volume()), (Ok(()), 24.0));
        assert!(shape.contains(DVec3::new(1.0, 1.0, 3.0)));
        assert_eq!(shape.distance(DVec3::new(3.0, 1.0, 3.0)), 1.0);
        assert_eq!(shape.distance(DVec3::new(1.0, 5.0, 1.0)), 3.0);
    }

    #[test]
    fn shapes_that_are_not_volumes_are_refused() {
        assert_eq!(Shape::Box { min: DVec3::ONE, max: DVec3::ZERO }.check(), Err(ShapeError::Empty));
        assert_eq!(Shape::Sphere { centre: DVec3::NAN, radius: 1.0 }.check(), Err(ShapeError::Coordinates));
        assert_eq!(Shape::Polygon { points: vec![], bottom: 0.0, top: 1.0 }.check(), Err(ShapeError::Points));
    }
}
