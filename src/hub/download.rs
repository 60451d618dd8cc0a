//! Model files from the Hub, into the cache that its clients share.
