//! Tables, figures and pages: a summary in, bytes out.
