"""settings.xml, read as Maven reads it."""

import base64
import getpass
import sys

import pytest

from nd4jops._errors import JvmError
from nd4jops._jvm import repository
from nd4jops._jvm.settings import read_settings
from tests.jvm.maven.server import CONTENT, JAR, configure, mirrors, profile, write_settings

# Maven 3.8.7 wrote these, for the passwords "the master" and "sesame".
MASTER = "{Je4UObrOyiYHMPxUj+4mZlJxHy9QCLvFn+tbOFQ75IQ=}"
ENCRYPTED = "{yyk5ZeQSBhUHMO9wgeda7Q7aUs93TmoFAe7hDS8L2nI=}"
TOKEN = "<property><name>Private-Token</name><value>abc</value></property>"


def servers(password, more="", id="ours"):
    login = f"<username>me</username><password>{password}</password>"
    return f"<servers><server><id>{id}</id>{login}{more}</server></servers>"


def proxies(server, more=""):
    address = f"<host>127.0.0.1</host><port>{server.server_port}</port>"
    return f"<proxies><proxy>{address}{more}</proxy></proxies>"


def login(request, header="Authorization"):
    return base64.b64decode(request.headers[header].removeprefix("Basic ")).decode("latin-1")


def write_master(path, master=MASTER):
    path.write_text(f"<settingsSecurity><master>{master}</master></settingsSecurity>")


def test_a_password_and_another_local_repository(server, home, monkeypatch):
    monkeypatch.setenv("SECRET", "sesame")
    configure(
        server.url,
        "<localRepository>${user.home}/jars</localRepository><servers><server><id>ours</id>"
        "<username>me</username><password>${env.SECRET}</password></server></servers>",
    )
    assert repository.obtain([JAR]) == [home / "jars" / JAR.path]
    assert base64.b64decode(server.requests[0].headers["Authorization"][6:]) == b"me:sesame"


@pytest.mark.parametrize("source", ["settings", "environment", "exempt"])
def test_proxies(server, source, monkeypatch):
    # The server stands in for both: a request through a proxy names the whole address.
    exempt = "<nonProxyHosts>localhost|127.*</nonProxyHosts>" * (source == "exempt")
    proxy = f"<host>127.0.0.1</host><port>{server.server_port}</port>{exempt}"
    if source == "environment":
        monkeypatch.setenv("HTTP_PROXY", server.url.removesuffix("/maven"))
    else:
        configure(server.url, f"<proxies><proxy>{proxy}</proxy></proxies>")
    repository.obtain([JAR])
    assert server.requests[0].path.startswith("/maven" if exempt else server.url)


def sources():
    return [source.url for source in read_settings().release_sources]


def test_broken_settings(home):
    (home / ".m2/settings.xml").write_text("<settings>")
    with pytest.raises(JvmError, match=r"settings.xml"):
        read_settings()


def test_a_profile_redefines_central(server):
    write_settings(
        f"<profiles>{profile('work', {'central': server.url}, '')}</profiles>"
        "<activeProfiles><activeProfile>work</activeProfile></activeProfiles>"
        + servers("sesame", id="central")
    )
    assert sources() == [server.url]
    repository.obtain([JAR])
    assert login(server.requests[0]) == "me:sesame"


def test_the_last_profile_is_asked_first_and_each_mirror_once(server):
    first = profile("first", {"a": f"{server.url}/a", "central": server.url})
    last = profile("last", {name: f"{server.url}/{name}" for name in "bcd"})
    last = last.replace("/b</url>", "/b</url><releases><enabled>false</enabled></releases>")
    mirror = f"<mirror><id>m</id><mirrorOf>c, d</mirrorOf><url>{server.url}/m</url></mirror>"
    write_settings(f"<profiles>{first}{last}</profiles><mirrors>{mirror}</mirrors>")
    assert sources() == [f"{server.url}/m", f"{server.url}/a", server.url]
    repository.obtain([JAR])
    assert server.paths == [f"/maven/{place}{JAR.path}" for place in ("m/", "a/", "")]


@pytest.mark.parametrize(
    ("condition", "is_active"),
    [
        ("", False),
        ("<activeByDefault>true</activeByDefault>", True),
        ("<property><name>env.SITE</name></property>", True),
        ("<property><name>!env.SITE</name></property>", False),
        ("<property><name>env.SITE</name><value>!lab</value></property>", False),
        ("<property><name>stage</name><value>two words</value></property>", True),
        ("<property><name>absent</name></property>", False),
        ("<jdk>[11,)</jdk>", True),
        ("<jdk>(,11)</jdk>", False),
        ("<jdk>1.8</jdk>", False),
        ("<jdk>!1.8</jdk>", True),
        ("<os><family>!os/2</family></os>", True),
        ("<os><arch>vax</arch></os>", False),
        ("<file><exists>${user.home}/.m2</exists></file>", True),
        ("<file><missing>${user.home}/.m2</missing></file><jdk>[11,)</jdk>", False),
    ],
)
def test_activation(home, monkeypatch, condition, is_active):
    monkeypatch.setenv("SITE", "lab")
    monkeypatch.setenv("MAVEN_OPTS", '-Xmx1g -Dstage="two words"')
    work = profile("work", {"work": home.as_uri()}, f"<activation>{condition}</activation>")
    write_settings(f"<profiles>{work}</profiles>")
    assert [one.id for one in read_settings().repositories] == ["work"] * is_active + ["central"]


@pytest.mark.parametrize("found_by", ["MAVEN_HOME", "PATH"])
def test_the_installed_mavens_settings_lie_under_the_users(server, home, monkeypatch, found_by):
    if found_by == "PATH":
        (home / "maven/bin").mkdir()
        (home / "maven/bin/mvn").touch(0o755)
        (home / "mvn").symlink_to(home / "maven/bin/mvn")
        monkeypatch.delenv("MAVEN_HOME")
        monkeypatch.setenv("PATH", str(home))
    local = "<localRepository>${maven.home}/jars</localRepository>"
    write_settings(local + mirrors(server.url) + servers("old"), home / "maven/conf/settings.xml")
    write_settings("<localRepository/>" + servers("new"))
    assert sources() == [server.url]
    assert repository.obtain([JAR]) == [home / "maven/jars" / JAR.path]
    assert login(server.requests[0]) == "me:new"


def test_a_blocked_repository_is_never_asked(server):
    blocker = mirrors(f"{server.url}/dummy").replace("</url>", "</url><blocked>true</blocked>")
    write_settings(f"<profiles>{profile('work', {'central': server.url})}</profiles>{blocker}")
    with pytest.raises(JvmError, match=rf"{server.origin}: it is blocked \('ours'\)"):
        repository.obtain([JAR])
    assert server.requests == []


@pytest.mark.parametrize(
    "headers",
    [
        f"<httpHeaders>{TOKEN}</httpHeaders>",
        f"<httpConfiguration><all><headers>{TOKEN}</headers></all></httpConfiguration>",
    ],
)
def test_headers_and_logins_go_to_their_own_server_only(server, other_server, headers):
    configure(server.url, servers("sesame", f"<configuration>{headers}</configuration>"))
    server.replies = [(302, {"Location": url}) for url in ("/on", f"{other_server.url}/{JAR.path}")]
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT
    sent = [(request.headers["Private-Token"], login(request)) for request in server.requests]
    assert sent == [("abc", "me:sesame")] * 2
    assert not {"Private-Token", "Authorization"} & {*other_server.requests[0].headers}


@pytest.mark.parametrize(
    ("written", "meant"),
    [(ENCRYPTED, "sesame"), (f"Expires in May {ENCRYPTED}", "sesame"), ("a{b}c", "a{b}c")],
)
def test_encrypted_passwords(server, home, written, meant):
    write_master(home / ".m2/settings-security.xml")
    proxy = proxies(server, f"<username>you</username><password>{written}</password>")
    configure(server.url, servers(written) + proxy)
    repository.obtain([JAR])
    assert login(server.requests[0]) == f"me:{meant}"
    assert login(server.requests[0], "Proxy-Authorization") == f"you:{meant}"


def test_decrypting_without_its_extra_says_what_to_install(server, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives", None)
    write_master(home / ".m2/settings-security.xml")
    configure(server.url, servers(ENCRYPTED))
    with pytest.raises(JvmError, match=r"<server> 'ours'.*pip install cryptography"):
        repository.obtain([JAR])
    assert server.requests == []


def test_a_master_password_that_is_kept_elsewhere(server, home):
    write_master(home / "stick.xml")
    (home / ".m2/settings-security.xml").write_text(
        f"<settingsSecurity><relocation>{home}/stick.xml</relocation></settingsSecurity>"
    )
    configure(server.url, servers(ENCRYPTED))
    repository.obtain([JAR])
    assert login(server.requests[0]) == "me:sesame"


@pytest.mark.parametrize(
    ("master", "password", "words"),
    [
        ("", ENCRYPTED, "no master password in .*settings-security.xml"),
        (MASTER, MASTER, "does not fit"),
        (MASTER, "{[name=master,cipher=AES/GCM/NoPadding,version=4.0]AAAA}", "Maven 4"),
    ],
)
def test_a_password_that_cannot_be_decrypted_is_not_sent(server, home, master, password, words):
    write_master(home / ".m2/settings-security.xml", master)
    configure(server.url, servers(password))
    with pytest.raises(JvmError, match=f"<password> of the <server> 'ours'.*{words}"):
        repository.obtain([JAR])
    assert server.requests == []
    both = profile("work", {"ours": f"{server.url}/private", "central": server.url})
    write_settings(f"<profiles>{both}</profiles>{servers(password)}")
    assert repository.obtain([JAR])[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("start", "encoding"),
    [
        ('\n  <?xml version="1.0" encoding="UTF-8"?>', "utf-8"),
        ('\n<?xml version="1.0"?>', "utf-8-sig"),
        ('<?xml version="1.0" encoding="UTF-16"?>', "utf-16"),
        ("<?xml version='1.0' encoding='GBK'?>", "gbk"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1"),
    ],
)
def test_xml_that_only_maven_takes(home, start, encoding):
    local = "${user.home}/\xe9&nbsp;&amp;<![CDATA[&nbsp;]]>"
    document = f"{start}<settings><localRepository>{local}</localRepository></settings>"
    (home / ".m2/settings.xml").write_text(document, encoding)
    assert read_settings().local_repository == home / "\xe9\xa0&&nbsp;"


def test_properties(server, home, monkeypatch):
    monkeypatch.setenv("MAVEN_OPTS", "-Dteam=old -Dteam=risk")
    work = profile("work", {"central": "${base}/maven"})
    work = work.replace("</id>", f"</id><properties><base>{server.origin}</base></properties>", 1)
    local = "${user.home}${file.separator}${user.name}-${team}"
    write_settings(f"<localRepository>{local}</localRepository><profiles>{work}</profiles>")
    assert sources() == [server.url]
    assert repository.obtain([JAR]) == [home / f"{getpass.getuser()}-risk" / JAR.path]
    monkeypatch.setenv("MAVEN_OPTS", f"-Dmaven.repo.local={home}/chosen")
    assert read_settings().local_repository == home / "chosen"


@pytest.mark.parametrize(
    ("url", "more", "words"),
    [
        ("${env.NO_SUCH_URL}", "", r"<url> of 'ours' uses \$\{env.NO_SUCH_URL\}"),
        ("s3:bucket", "", "<url> of 'ours' must begin with"),
        ("http://127.0.0.1:port", "", "<url>.* is not valid"),
        ("http://[::1", "", "<url>.* is not valid"),
        (None, "<localRepository>${java.vendor}</localRepository>", "<localRepository>.*vendor"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(server, url, more, words):
    configure(url or server.url, more)
    with pytest.raises(JvmError, match=words):
        repository.obtain([JAR])


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
def test_an_exempt_host_skips_the_environments_proxy(server, other_server, monkeypatch, variable):
    monkeypatch.setenv(variable, other_server.origin)
    configure(server.url, proxies(other_server, "<nonProxyHosts>a|127.*</nonProxyHosts>"))
    server.replies = [(302, {"Location": f"/maven/{JAR.path}"})]
    repository.obtain([JAR])
    assert (server.paths, other_server.paths) == ([f"/maven/{JAR.path}"] * 2, [])
