"""A certificate authority for tests, and the ways to use what it issues.

    ca = Authority(site.folder / "tls")
    node, admin = ca.issue("localhost"), ca.issue("admin")
    site.configure(tls=node.section, identities=[node.identity("peer"), admin.identity("admin")])
    site.run("status", "--server", "localhost:7400", *admin.flags)
    Api(site, channel=admin.channel("localhost:7400"))
"""
import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

# Each channel makes its own handshake, and none goes through a proxy.
CHANNEL_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1),
                   ("grpc.enable_http_proxy", 0)]


def _alternative_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.UniformResourceIdentifier(name) if ":" in name else x509.DNSName(name)


def _subject(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


@dataclass(frozen=True)
class Holder:
    """The three PEM files of one party."""

    name: str
    certificate: Path
    key: Path
    ca: Path

    @property
    def section(self):
        """The config's [tls]."""
        return {part: str(getattr(self, part)) for part in ["certificate", "key", "ca"]}

    @property
    def env(self):
        return {f"COLDSHARD_TLS_{part.upper()}": path for part, path in self.section.items()}

    @property
    def flags(self):
        return [word for part, path in self.section.items() for word in (f"--tls-{part}", path)]

    def identity(self, role, *projects):
        """One of the config's [[identities]]. With no projects, for all."""
        return {"name": self.name, "role": role, "projects": list(projects or "*")}

    def channel(self, address):
        credentials = grpc.ssl_channel_credentials(
            self.ca.read_bytes(), self.key.read_bytes(), self.certificate.read_bytes())
        return grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder = folder
        self.certificate = folder / "ca.pem"
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._subject = _subject(f"{folder.name} CA")
        self._issued = 0
        self.certificate.write_bytes(self._sign(
            self._subject, self._key, x509.BasicConstraints(ca=True, path_length=None), days=30))

    def _sign(self, subject, key, extension, days):
        now = datetime.datetime.now(datetime.timezone.utc)
        return (x509.CertificateBuilder(
            self._subject, subject, key.public_key(), x509.random_serial_number(),
            now - datetime.timedelta(days=30), now + datetime.timedelta(days=days))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))

    def issue(self, *names, days=30, common_name="test"):
        """Each name is a host, an IP address or a URI. The first is the holder's identity."""
        self._issued += 1
        stem = self.folder / str(self._issued)
        holder = Holder(names[0], stem.with_suffix(".pem"), stem.with_suffix(".key"),
                        self.certificate)
        key = ec.generate_private_key(ec.SECP256R1())
        holder.key.write_bytes(key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption()))
        holder.certificate.write_bytes(self._sign(
            _subject(common_name), key,
            x509.SubjectAlternativeName(map(_alternative_name, names)), days))
        return holder
