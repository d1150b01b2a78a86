//! Published datasets, fetched once into a cache.

use std::{
    env, fs,
    fs::File,
    io,
    io::{Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use embergraph_error::{Error, Result};
use embergraph_store::write_whole;
use sha2::{Digest, Sha256};
use ureq::{
    Agent, Proxy,
    tls::{RootCerts, TlsConfig},
};
use zip::ZipArchive;

use super::{
    catalogue,
    catalogue::{CATALOGUE, Published},
};

/// The most bytes of a file, and of what it unpacks to. The largest real one has a tenth of it.
const SIZE_LIMIT: u64 = 1 << 30;

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress {
    /// The file's name.
    pub file: &'static str,
    /// The bytes that have arrived.
    pub received: u64,
    /// All its bytes, if the server has said.
    pub total: Option<u64>,
}

/// A published dataset, to be fetched into a cache unless it is there. It needs the feature `download`.
///
/// # Errors
/// [`Download`](embergraph_error::Error::Download) when the server or its answer fails,
/// [`Write`](embergraph_error::Error::Write) for a cache that cannot be made, and
/// [`Format`](embergraph_error::Error::Format) for a damaged file in it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Download {
    published: &'static Published,
    cache: Option<PathBuf>,
    mirror: Option<String>,
    timeout: Duration,
}

fn check_sum(hasher: Sha256, expected: Option<&str>) -> io::Result<()> {
    let found = format!("{:x}", hasher.finalize());
    match expected.filter(|&expected| expected != found) {
        Some(expected) => Err(io::Error::other(format!("its SHA-256 checksum is {found}, not {expected}"))),
        None => Ok(()),
    }
}

/// The proxy that the environment names for `address`. `ureq` by itself would take `ALL_PROXY` first.
fn proxy_for(address: &str) -> Result<Option<Proxy>, ureq::Error> {
    let setting =
        |name: &str| [name.to_uppercase(), name.into()].into_iter().flat_map(env::var).find(|value| !value.is_empty());
    let names = match address.starts_with("http:") {
        true => ["http_proxy", "https_proxy", "all_proxy"],
        false => ["https_proxy", "all_proxy", "http_proxy"],
    };
    let Some(named) = names.into_iter().find_map(setting) else { return Ok(None) };
    let named = Proxy::new(&named)?;
    let mut proxy = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(username) = named.username() {
        proxy = proxy.username(username).password(named.password().unwrap_or_default());
    }
    let exempt = setting("no_proxy").unwrap_or_default();
    exempt.split(',').fold(proxy, |proxy, host| proxy.no_proxy(host.trim())).build().map(Some)
}

/// Unpacks the folder `inner` of an archive to `target`, which appears whole or not at all.
fn unpack(archive: &Path, inner: &str, target: &Path) -> io::Result<()> {
    let (mut zip, scratch) = (ZipArchive::new(File::open(archive)?)?, tempfile::tempdir_in(target.with_file_name(""))?);
    if zip.decompressed_size().is_none_or(|size| size > SIZE_LIMIT.into()) {
        return Err(io::Error::other(format!("it unpacks to more than {SIZE_LIMIT} bytes")));
    }
    zip.extract(&scratch)?;
    if !scratch.path().join(inner).is_dir() {
        return Err(io::Error::other(format!("it has no folder {inner}")));
    }
    // Another process may have been quicker.
    fs::rename(scratch.path().join(inner), target).or_else(|cause| if target.is_dir() { Ok(()) } else { Err(cause) })
}

impl Download {
    /// The names that [`Self::named`] knows.
    pub fn names() -> impl Iterator<Item = &'static str> {
        CATALOGUE.iter().map(|published| published.name)
    }

    /// One of `cora`, `citeseer`, `pubmed`, `mutag` and `ogbn-arxiv`, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let published = CATALOGUE.iter().find(|published| published.name.eq_ignore_ascii_case(name))?;
        Some(Self { published, cache: None, mirror: None, timeout: Duration::from_secs(30) })
    }

    /// The folder that holds a folder for each dataset. The default is `embergraph` in the user's cache folder.
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// An address to ask for `ADDRESS/FILE`, in place of the publisher.
    pub fn with_mirror(self, address: impl Into<String>) -> Self {
        Self { mirror: Some(address.into()), ..self }
    }

    /// How long the server may be silent. The default is 30 seconds.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn receive(
        &self,
        (file, checksum): catalogue::File,
        target: &mut dyn Write,
        on_progress: &mut dyn FnMut(Progress),
    ) -> io::Result<()> {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum secrecy, which public files do not need, and builds quickly"
        )]
        let tls =
            TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let tls = tls.root_certs(RootCerts::PlatformVerifier).build();
        let (config, wait) = (Agent::config_builder().tls_config(tls), Some(self.timeout));
        let config = config.timeout_resolve(wait).timeout_connect(wait).timeout_per_read(wait).timeout_per_write(wait);
        let source = self.mirror.as_deref().unwrap_or(self.published.source).trim_end_matches('/');
        let config = config.proxy(proxy_for(source).map_err(io::Error::other)?);
        let response = config.build().new_agent().get(format!("{source}/{file}")).call().map_err(io::Error::other)?;
        // A network's login page must not end up in the cache.
        if response.body().mime_type() == Some("text/html") {
            return Err(io::Error::other("the answer is a web page"));
        }
        let mut progress = Progress { file, received: 0, total: response.body().content_length() };
        let mut body = response.into_body().into_with_config().limit(SIZE_LIMIT).reader();
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        while let length @ 1.. = body.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
            target.write_all(&buffer[..length])?;
            progress.received += length as u64;
            on_progress(progress);
        }
        check_sum(hasher, checksum)
    }

    /// Fetches the files that the cache lacks, and returns the folder for [`Dataset::open`](crate::Dataset::open).
    /// A file enters the cache only whole and checked. An error says which files to put where by hand.
    pub fn fetch(&self, mut on_progress: impl FnMut(Progress)) -> Result<PathBuf> {
        let Published { name, source, files, unpacked } = *self.published;
        let cache = self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("embergraph")));
        let folder =
            cache.ok_or_else(|| Error::format(Path::new(name), "needs a cache folder to be named"))?.join(name);
        let target = unpacked.map_or_else(|| folder.clone(), |inner| folder.join(inner));
        if unpacked.is_some() && target.is_dir() {
            return Ok(target);
        }
        let failed = |file: &str, cause: Arc<io::Error>| {
            let missing =
                Vec::from_iter(files.iter().map(|(file, _)| *file).filter(|file| !folder.join(file).exists()));
            let advice = format!("put {} from {source}/ into {folder:?}", missing.join(", "));
            Error::Download { file: file.into(), cause, advice }
        };
        fs::create_dir_all(&folder).map_err(Error::write(&folder))?;
        for &(file, checksum) in files {
            let path = folder.join(file);
            if path.exists() {
                let sum = Sha256::new_with_prefix(fs::read(&path).map_err(Error::read(&path))?);
                check_sum(sum, checksum).map_err(|cause| Error::format(&path, format!("{cause}; delete it")))?;
                continue;
            }
            write_whole(&path, |target| self.receive((file, checksum), target, &mut on_progress)).map_err(|error| {
                match error {
                    Error::Write { cause, .. } => failed(file, cause),
                    other => other,
                }
            })?;
            if let Some(Err(cause)) = unpacked.map(|inner| unpack(&path, inner, &target)) {
                fs::remove_file(&path).map_err(Error::read(&path))?;
                return Err(failed(file, cause.into()));
            }
        }
        if let (Some(inner), false) = (unpacked, target.is_dir()) {
            let archive = folder.join(files[0].0);
            unpack(&archive, inner, &target).map_err(|cause| Error::format(&archive, format!("{cause}; delete it")))?;
        }
        Ok(target)
    }
}
