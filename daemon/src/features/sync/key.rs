//! The key that a person's machines share. It encrypts with age, and signs with HMAC-SHA-256.

use age::pq::{Identity, Recipient};
use age::secrecy::ExposeSecret;
use ctxmgr_core::{Error, Result};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const TAG_BYTES: usize = 32;

/// Why a file cannot be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unreadable {
    /// It was encrypted for another key.
    OtherKey,
    /// It is cut, changed or not signed with this key.
    Damaged,
}

/// A post-quantum age identity.
pub struct Key {
    identity: Identity,
    recipient: Recipient,
}

impl Key {
    fn of(identity: Identity) -> Self {
        Self { recipient: identity.to_public(), identity }
    }

    /// Makes a random key.
    pub fn generate() -> Self {
        Self::of(Identity::generate())
    }

    /// Reads the text of a key file, which may have comment lines. The error never quotes it.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let identity = lines.collect::<String>().to_uppercase().parse().map_err(|_| {
            let hint = "Copy all of what `ctxmgr sync key` prints on a machine that syncs.";
            Error::invalid("this is not a sync key, which starts with AGE-SECRET-KEY-PQ-1", hint)
        })?;
        Ok(Self::of(identity))
    }

    /// Returns the key as one line.
    pub fn text(&self) -> String {
        self.identity.to_string().expose_secret().to_owned()
    }

    /// Encrypts a file.
    pub fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
        age::encrypt(&self.recipient, plain).map_err(Error::internal)
    }

    /// Decrypts a file. That alone does not show that its author has the key.
    pub fn decrypt(&self, file: &[u8]) -> std::result::Result<Vec<u8>, Unreadable> {
        age::decrypt(&self.identity, file).map_err(|error| match error {
            age::DecryptError::NoMatchingKeys => Unreadable::OtherKey,
            _ => Unreadable::Damaged,
        })
    }

    fn mac(&self, plain: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(self.text().as_bytes());
        mac.expect("HMAC takes a key of any length").chain_update(plain)
    }

    /// Signs and encrypts a file.
    pub fn seal(&self, plain: &[u8]) -> Result<Vec<u8>> {
        self.encrypt(&[&self.mac(plain).finalize().into_bytes()[..], plain].concat())
    }

    /// Decrypts a file, and checks that it was [sealed](Self::seal) with this key.
    pub fn unseal(&self, file: &[u8]) -> std::result::Result<Vec<u8>, Unreadable> {
        let signed = self.decrypt(file)?;
        let (tag, plain) = signed.split_at_checked(TAG_BYTES).ok_or(Unreadable::Damaged)?;
        self.mac(plain).verify_slice(tag).map(|()| plain.to_vec()).map_err(|_| Unreadable::Damaged)
    }
}

#[test]
fn only_the_holder_of_the_key_can_seal() {
    let key = Key::generate();
    assert_eq!(key.unseal(&key.seal(b"ours").unwrap()), Ok(b"ours".to_vec()));
    assert_eq!(key.unseal(&Key::generate().seal(b"other").unwrap()), Err(Unreadable::OtherKey));
    // This needs no more than the public half.
    let forged = key.encrypt(&[&[0; TAG_BYTES][..], b"planted"].concat()).unwrap();
    assert_eq!(key.unseal(&forged), Err(Unreadable::Damaged));
}

#[test]
fn a_key_file_is_read_as_people_save_it() {
    let key = Key::generate().text();
    let (start, rest) = key.split_at(40);
    for text in [format!("# a note\r\n {key} \r\n"), key.to_lowercase(), format!("{start}\n{rest}")]
    {
        assert_eq!(Key::parse(&text).unwrap().text(), key);
    }
    assert!(Key::parse(start).is_err());
}
