//! Downloads from Hugging Face or a mirror of it.

use std::time::Duration;

use ctxmgr_core::model::{ModelFile, REPOSITORY, REVISION};
use ctxmgr_core::{Error, ErrorKind, Result, VERSION};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig, TlsConfigBuilder};

use super::install::Source;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const CONNECT_WITHIN: Duration = Duration::from_secs(20);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const FINISH_WITHIN: Duration = Duration::from_secs(3600);
const HINT: &str = "Check the network, HF_ENDPOINT, the proxy variables and SSL_CERT_FILE, then run \
                    `ctxmgr model fetch`; with `--from DIR` it needs no network.";

/// A client of the model's download site.
pub struct Hub {
    endpoint: String,
    agent: Agent,
}

impl Hub {
    /// Makes a client for the site that the environment names. It honours the proxy variables.
    pub fn from_env() -> Result<Self> {
        let chosen = std::env::var("HF_ENDPOINT").ok().filter(|url| !url.trim().is_empty());
        let endpoint = chosen.as_deref().unwrap_or(DEFAULT_ENDPOINT).trim().trim_end_matches('/');
        let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        if !endpoint.parse().is_ok_and(is_web) {
            let message = "HF_ENDPOINT is not an http:// or https:// address";
            return Err(Error::new(ErrorKind::Config, message, "Correct it or unset it."));
        }
        let config = Agent::config_builder()
            .tls_config(tls()?.build())
            .user_agent(format!("ctxmgr/{VERSION}"))
            .timeout_resolve(Some(CONNECT_WITHIN))
            .timeout_connect(Some(CONNECT_WITHIN))
            .timeout_per_read(Some(LONGEST_SILENCE))
            .timeout_global(Some(FINISH_WITHIN));
        Ok(Self { endpoint: endpoint.to_owned(), agent: config.build().new_agent() })
    }

    /// Starts the download of one file.
    pub fn open(&self, file: &ModelFile) -> Result<Source> {
        let url = format!("{}/{REPOSITORY}/resolve/{REVISION}/{}", self.endpoint, file.name);
        let name = without_credentials(&url);
        let cause = match self.agent.get(&url).call() {
            Ok(response) => {
                let reader = Box::new(response.into_body().into_reader());
                return Ok(Source { name, reader, hint: HINT });
            }
            Err(ureq::Error::StatusCode(code)) => format!("the server answered {code}"),
            Err(ureq::Error::Io(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        Err(Error::new(ErrorKind::Io, format!("cannot download {name}: {cause}"), HINT))
    }
}

fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn tls() -> Result<TlsConfigBuilder> {
    let builder = TlsConfig::builder().root_certs(roots()?);
    #[cfg(any(windows, target_os = "macos"))]
    let builder = builder.provider(ureq::tls::TlsProvider::NativeTls);
    // ring builds far sooner than aws-lc, and the files are public and checked against a hash.
    #[cfg(not(any(windows, target_os = "macos")))]
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let builder =
        builder.unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    Ok(builder)
}

/// Windows and macOS ignore `SSL_CERT_FILE`, so it is read here for every system.
fn roots() -> Result<RootCerts> {
    let Some(path) = std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()) else {
        return Ok(RootCerts::PlatformVerifier);
    };
    let unusable = |cause: &dyn std::fmt::Display| {
        let message = format!("cannot use SSL_CERT_FILE, {}: {cause}", path.display());
        Error::new(ErrorKind::Config, message, "Point it to a PEM file or unset it.")
    };
    let pem = std::fs::read(&path).map_err(|error| unusable(&error))?;
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem)
        .filter_map(|item| match item {
            Ok(ureq::tls::PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    if certificates.is_empty() {
        return Err(unusable(&"it holds no certificate"));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}
