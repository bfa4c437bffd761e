use std::{
    any::Any,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use parking_lot::Mutex;

use crate::erased::Piece;

struct Stock {
    piece: Arc<Piece>,
    idle: Vec<Box<dyn Any + Send>>,
}

/// Copies of one piece of content, to be used again.
pub struct Pool {
    size: usize,
    /// `None` once it is closed.
    stock: Mutex<Option<Stock>>,
}

impl Pool {
    /// With `size` idle copies.
    pub fn filled(piece: Arc<Piece>, size: usize) -> Self {
        let idle = (0..size).map(|_| (piece.copy)(&*piece.value)).collect();
        Self { size, stock: Mutex::new(Some(Stock { piece, idle })) }
    }

    /// Lets go of the content, even if some objects are still out.
    pub fn close(&self) {
        drop(self.stock.lock().take());
    }
}

/// An object that goes back to its pool when it is dropped.
pub struct Pooled<T: Send + 'static> {
    object: Option<Box<T>>,
    pool: Arc<Pool>,
}

impl<T: Send + 'static> Pooled<T> {
    pub(crate) fn from(pool: &Arc<Pool>) -> Option<Self> {
        let mut stock = pool.stock.lock();
        let Stock { piece, idle } = stock.as_mut().filter(|stock| stock.piece.value.is::<T>())?;
        let object = idle.pop().unwrap_or_else(|| (piece.copy)(&*piece.value));
        Some(Self { object: object.downcast().ok(), pool: pool.clone() })
    }
}

impl<T: Send + 'static> Deref for Pooled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object.as_ref().expect("it is there until the drop")
    }
}

impl<T: Send + 'static> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.object.as_mut().expect("it is there until the drop")
    }
}

impl<T: Send + 'static> Drop for Pooled<T> {
    fn drop(&mut self) {
        // A step that panicked may have left it half changed.
        if let Some(stock) = self.pool.stock.lock().as_mut()
            && stock.idle.len() < self.pool.size
            && !std::thread::panicking()
        {
            stock.idle.extend(self.object.take().map(|object| object as _));
        }
    }
}
