"""The keys and signed claims by which a NATS operator lets users in."""

import base64
import binascii
import json
import os
import struct

import support

ROLES = {"account": 0, "operator": 14, "user": 20}
SEED = 18
PKCS8_ED25519 = bytes.fromhex("302e020100300506032b657004220420")


def spell(data):
    checked = data + struct.pack("<H", binascii.crc_hqx(data, 0))
    return base64.b32encode(checked).decode().rstrip("=")


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Key:
    def __init__(self, directory, role):
        secret = os.urandom(32)
        self.role, self.path = role, directory / f"{os.urandom(8).hex()}.der"
        self.path.write_bytes(PKCS8_ED25519 + secret)
        public = support.run("openssl", "pkey", "-inform", "DER", "-in", self.path,
                             "-pubout", "-outform", "DER", text=False).stdout
        self.public = spell(bytes([ROLES[role] << 3]) + public[-32:])
        self.seed = spell(struct.pack(">H", SEED << 11 | ROLES[role] << 6) + secret)

    def vouch(self, subject, **claims):
        """A JWT for another key."""
        text = ".".join(base64url(json.dumps(part).encode()) for part in (
            {"typ": "JWT", "alg": "ed25519-nkey"},
            {"iss": self.public, "sub": subject.public,
             "nats": {"type": subject.role, "version": 2, **claims}}))
        message = self.path.with_suffix(".txt")
        message.write_text(text)
        return text + "." + base64url(support.run(
            "openssl", "pkeyutl", "-sign", "-rawin", "-keyform", "DER", "-inkey",
            self.path, "-in", message, text=False).stdout)


class Operator:
    """One account with JetStream; `config` is the server's file."""

    UNLIMITED = dict.fromkeys(("subs", "data", "payload"), -1)

    def __init__(self, directory):
        self.directory, self.config = directory, directory / "nats.conf"
        key, system, self.account = (
            Key(directory, role) for role in ("operator", "account", "account"))
        limits = self.UNLIMITED | dict.fromkeys(
            ("conn", "disk_storage", "streams", "consumer"), -1)
        self.config.write_text(json.dumps({
            "operator": key.vouch(key), "system_account": system.public,
            "resolver": "MEMORY", "resolver_preload": {
                system.public: key.vouch(system),
                self.account.public: key.vouch(self.account, limits=limits)}}))

    def credentials(self, **permissions):
        """The file of a new user."""
        user = Key(self.directory, "user")
        token = self.account.vouch(user, **self.UNLIMITED, **permissions)
        path = user.path.with_suffix(".creds")
        path.write_text("".join(
            f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n"
            for title, text in (("NATS USER JWT", token),
                                ("USER NKEY SEED", user.seed))))
        return path
