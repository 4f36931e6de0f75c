use std::time::Duration;

use anyhow::Context;
use deadpool_postgres::{Manager, Pool, Runtime};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::config::Database;

/// Any use of TLS checks the certificate and the host name. With no `sslmode`, TLS is required unless the server
/// is on this machine.
pub fn parse_url(url: &str) -> anyhow::Result<tokio_postgres::Config> {
    let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    let mut config: tokio_postgres::Config = url.parse()?;
    if !url.contains("sslmode=") {
        config.ssl_mode(if config.get_hosts().iter().all(is_local) { SslMode::Disable } else { SslMode::Require });
    }
    config.application_name("earmark").keepalives_idle(Duration::from_secs(30));
    Ok(config)
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()),
        _ => true,
    }
}

pub fn pool(database: &Database, connections: usize) -> anyhow::Result<Pool> {
    let config = parse_url(database.url.as_deref().context("database.url is not set")?)?;
    let mut roots = RootCertStore::empty();
    if let Some(file) = &database.ca_file {
        let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        roots.add_parsable_certificates(certificates.with_context(|| format!("database.ca_file {}", file.display()))?);
    } else if config.get_ssl_mode() != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls))).runtime(Runtime::Tokio1);
    let (connect, wait) = (Duration::from_secs(3), Duration::from_secs(5));
    Ok(builder.max_size(connections).create_timeout(Some(connect)).wait_timeout(Some(wait)).build()?)
}
