#[pyo3::pymodule]
mod in_rust {
    #[pyo3::pyfunction]
    fn answer() -> u8 {
        std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).unwrap_or(42)
    }
}
