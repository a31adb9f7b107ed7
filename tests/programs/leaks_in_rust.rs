// Leaks 77 bytes from a trait's method. The module is named like a compiler's suffix.
mod cold {
    pub trait Lose {
        fn lose(&self);
    }
    pub struct Holder<T>(pub T);

    impl<T: Clone> Lose for Holder<T> {
        #[inline(never)]
        fn lose(&self) {
            std::mem::forget(vec![self.0.clone(); 77]); /* forgets */
        }
    }
}

fn main() {
    use cold::Lose;
    cold::Holder(7u8).lose();
}
