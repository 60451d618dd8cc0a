//! A loaded model, and its vocabulary.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr::{self, NonNull};

use llama_cpp_sys_2 as sys;

use super::{FIRST_ERROR, backends, c_path, take_error};

/// A token's number in its vocabulary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(in crate::engine) struct Token(pub(in crate::engine) i32);

/// Every unsafe call on it relies on this: the model is alive until the drop, its vocabulary with it,
/// and the calls only read them. A token must be one of this model's, or llama.cpp ends the process.
pub(in crate::engine) struct Weights {
    model: NonNull<sys::llama_model>,
    vocabulary: *const sys::llama_vocab,
}

/// A model's sizes.
pub(in crate::engine) struct Shape {
    pub(in crate::engine) layers: u32,
    /// The most tokens that it was trained to take.
    pub(in crate::engine) context: u32,
}

impl Weights {
    /// Loads a model with up to `gpu_layers` layers on a GPU. With `may_repack`, llama.cpp may
    /// rearrange the weights for kernels that round four tokens together otherwise than one.
    pub(in crate::engine) fn load(file: &Path, gpu_layers: u32, may_repack: bool) -> Result<Self, String> {
        backends::start()?;
        let file = c_path(file)?;
        FIRST_ERROR.take();
        // SAFETY: the path outlives the call.
        unsafe {
            let mut parameters = sys::llama_model_default_params();
            (parameters.n_gpu_layers, parameters.use_extra_bufts) =
                (gpu_layers.min(i32::MAX as u32) as i32, may_repack);
            if gpu_layers == 0 {
                // An empty list of devices keeps a GPU from taking the large matmuls all the same.
                static NONE: usize = 0;
                parameters.devices = (&raw const NONE).cast_mut().cast();
            }
            let model = sys::llama_model_load_from_file(file.as_ptr(), parameters);
            let model = NonNull::new(model).ok_or_else(take_error)?;
            Ok(Self { model, vocabulary: sys::llama_model_get_vocab(model.as_ptr()) })
        }
    }

    pub(super) fn raw(&self) -> *mut sys::llama_model {
        self.model.as_ptr()
    }

    pub(in crate::engine) fn shape(&self) -> Shape {
        // SAFETY: see the type.
        unsafe {
            Shape {
                layers: sys::llama_model_n_layer(self.raw()) as u32,
                context: sys::llama_model_n_ctx_train(self.raw()) as u32,
            }
        }
    }

    /// Whether any layer keeps one state for a whole sequence, and not one for each token.
    pub(in crate::engine) fn is_recurrent(&self) -> bool {
        // SAFETY: see the type.
        unsafe { sys::llama_model_is_recurrent(self.raw()) || sys::llama_model_is_hybrid(self.raw()) }
    }

    /// Whether the model is a plain decoder, and not one for embeddings, translation or diffusion.
    pub(in crate::engine) fn generates_text(&self) -> bool {
        // SAFETY: see the type.
        let is_other =
            unsafe { sys::llama_model_has_encoder(self.raw()) || sys::llama_model_is_diffusion(self.raw()) };
        !is_other
            && self.setting_of_architecture("attention.causal").is_none_or(|causal| causal != "false")
            && self.setting_of_architecture("pooling_type").is_none_or(|pooling| pooling == "0")
    }

    pub(in crate::engine) fn has_experts(&self) -> bool {
        self.setting_of_architecture("expert_count").is_some_and(|count| count != "0")
    }

    fn setting_of_architecture(&self, name: &str) -> Option<String> {
        self.setting(&format!("{}.{name}", self.setting("general.architecture")?))
    }

    /// The file's setting of that name, cut to 255 bytes.
    pub(in crate::engine) fn setting(&self, name: &str) -> Option<String> {
        let (name, mut value) = (CString::new(name).ok()?, [0; 256]);
        // SAFETY: see the type. It writes a C string that fits the buffer.
        unsafe {
            let length = sys::llama_model_meta_val_str(self.raw(), name.as_ptr(), value.as_mut_ptr(), 256);
            owned(value.as_ptr()).filter(|_| length >= 0)
        }
    }

    pub(in crate::engine) fn chat_template(&self) -> Option<String> {
        // SAFETY: see the type. It returns null or a C string of the model's.
        unsafe { owned(sys::llama_model_chat_template(self.raw(), ptr::null())) }
    }

    /// The size of the vocabulary.
    pub(in crate::engine) fn token_count(&self) -> usize {
        // SAFETY: see the type.
        unsafe { sys::llama_vocab_n_tokens(self.vocabulary) as usize }
    }

    /// The tokens that begin and end a text, where the model has them.
    pub(in crate::engine) fn bos_and_eos(&self) -> [Option<Token>; 2] {
        // SAFETY: see the type.
        let ids = unsafe { [sys::llama_vocab_bos(self.vocabulary), sys::llama_vocab_eos(self.vocabulary)] };
        ids.map(|id| (id >= 0).then_some(Token(id)))
    }

    /// The tokens that the file says must never be written. llama.cpp keeps only those that exist.
    pub(super) fn suppressed(&self) -> &[Token] {
        let mut count = 0;
        // SAFETY: see the type. It returns a list of the model's, and a `Token` is one of its own.
        unsafe {
            let first = sys::llama_vocab_get_suppress_tokens(self.vocabulary, &mut count);
            if count > 0 { std::slice::from_raw_parts(first.cast(), count as usize) } else { &[] }
        }
    }

    pub(in crate::engine) fn adds_bos(&self) -> bool {
        // SAFETY: see the type.
        unsafe { sys::llama_vocab_get_add_bos(self.vocabulary) }
    }

    pub(in crate::engine) fn ends_reply(&self, token: Token) -> bool {
        // SAFETY: see the type.
        unsafe { sys::llama_vocab_is_eog(self.vocabulary, token.0) }
    }

    /// Whether `token` has any of the `attributes`.
    pub(in crate::engine) fn has(&self, token: Token, attributes: sys::llama_token_attr) -> bool {
        // SAFETY: see the type.
        unsafe { sys::llama_vocab_get_attr(self.vocabulary, token.0) & attributes != 0 }
    }

    /// How the vocabulary spells `token`.
    pub(in crate::engine) fn spelling(&self, token: Token) -> String {
        // SAFETY: see the type. It returns null or a C string of the model's.
        unsafe { owned(sys::llama_vocab_get_text(self.vocabulary, token.0)).unwrap_or_default() }
    }

    /// The bytes that `token` adds to a text.
    pub(in crate::engine) fn piece(&self, token: Token) -> Vec<u8> {
        // SAFETY: see the type. It writes no more than `room` bytes.
        filled(0, 16, |bytes: *mut u8, room| unsafe {
            sys::llama_token_to_piece(self.vocabulary, token.0, bytes.cast(), room, 0, true)
        })
    }

    /// `is_whole` adds what the model wants around a text, and `has_controls` reads control tokens as such.
    pub(in crate::engine) fn tokenize(&self, text: &str, is_whole: bool, has_controls: bool) -> Vec<Token> {
        let (start, length) = (text.as_ptr().cast(), text.len().min(i32::MAX as usize) as i32);
        // SAFETY: see the type. It writes no more than `room` tokens, and a `Token` is one of its own.
        filled(Token(0), length.saturating_add(2), |tokens: *mut Token, room| unsafe {
            sys::llama_tokenize(self.vocabulary, start, length, tokens.cast(), room, is_whole, has_controls)
        })
    }
}

impl Drop for Weights {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the pointer, since a context borrows its model.
        unsafe { sys::llama_model_free(self.raw()) }
    }
}

/// What `write` writes. Like llama.cpp's functions, it returns the count, negated if the room was too small.
fn filled<T: Clone>(blank: T, room: i32, write: impl Fn(*mut T, i32) -> i32) -> Vec<T> {
    let mut items = vec![blank.clone(); room as usize];
    let mut count = write(items.as_mut_ptr(), room);
    if let Some(needed @ 1..) = count.checked_neg() {
        items.resize(needed as usize, blank);
        count = write(items.as_mut_ptr(), needed);
    }
    items.truncate(count.max(0) as usize);
    items
}

/// # Safety
/// `text` must be null or a C string.
unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: as above.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
