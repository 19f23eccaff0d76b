"""Small Maven and Gradle projects, opened by the real tools."""

import os
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nd4jops import Nd4jOpsError, crosscheck, jvm
from nd4jops._cli import app
from nd4jops._java import compiler
from nd4jops._jvm import diagnosis, jars, users_jars
from tests.java.server import identity, needs, pom, publish

ROOT = Path(__file__).parents[2]
SOURCES = {
    "core/src/main/java/acme/core/Scale.java": """package acme.core;
        @lombok.Value public class Scale { double factor; }""",
    "core/lombok.config": "lombok.accessors.fluent = true",
    "app/src/main/java/acme/Scoring.java": """package acme;
        import org.nd4j.linalg.api.ndarray.INDArray;
        public class Scoring {
            static INDArray score(INDArray x) {
                return x.mul(new acme.core.Scale(Fixture.FACTOR).factor());
            }
            static String text(String name) throws Exception {
                return new String(Scoring.class.getResourceAsStream(name).readAllBytes());
            }
        }""",
    "app/src/main/java/acme/Entry.java": """package acme;
        import java.util.List;
        import org.nd4j.linalg.api.ndarray.INDArray;
        import org.nd4j.linalg.factory.Nd4j;
        public class Entry {
            static INDArray scan(java.io.File file) throws Exception {
                var image = javax.imageio.ImageIO.read(file);
                float[] red = new float[image.getHeight()];
                for (int y = 0; y < red.length; y++) red[y] = image.getRGB(0, y) >> 16 & 255;
                return Scoring.score(Nd4j.create(red).div(255));
            }
            static double[] risk(List<List<Object>> rows) {
                return rows.stream().mapToDouble(row -> ((Number) row.get(1)).doubleValue()
                    * (row.get(0).equals("Spain") ? 2 : 1)).toArray();
            }
        }""",
    "app/src/main/java/acme/Old.java": "package acme;\npublic class Old { Gone gone; }",
    "app/src/main/java/acme/Report.java": "package acme; public class Report { Old old; }",
    "app/src/test/java/acme/Fixture.java": "package acme; class Fixture { static int FACTOR = 3; }",
    "app/src/test/java/acme/ScoringTest.java": "package acme; class ScoringTest { Mock mock; }",
    "app/src/main/resources/stamp.txt": "version ${version}",
    "core/src/main/resources/plain.txt": "as it is",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def gather(project):
    return users_jars.gather((), (), project)


@pytest.fixture
def no_tool(monkeypatch):
    def forbid():
        monkeypatch.setattr("nd4jops._java.builds.tool.run", None)

    return forbid


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Two modules under a parent, with a BOM, on the real ND4J 0.9.1 and its CUDA back end."""
    parent = f"<parent>{identity('acme:all:7')}</parent>"
    managed = "<dependencyManagement><dependencies>{}</dependencies></dependencyManagement>".format
    back_ends = ["org.nd4j:nd4j-native-platform", "org.nd4j:nd4j-cuda-8.0"]
    filtered = "<directory>src/main/resources</directory><filtering>true</filtering>"
    poms = {
        "pom.xml": pom(
            "acme:all:7",
            more="<packaging>pom</packaging><properties><bom>1</bom></properties><modules>"
            "<module>bom</module><module>core</module><module>app</module></modules>"
            + managed(needs("acme:bom:${bom}", "<type>pom</type><scope>import</scope>")),
        ),
        "bom/pom.xml": pom(
            "acme:bom:1",
            more="<packaging>pom</packaging>"
            + managed("".join(needs(f"{one}:0.9.1") for one in back_ends)),
        ),
        "core/pom.xml": pom(":core", *map(needs, back_ends), more=parent),
        "app/pom.xml": pom(
            ":app",
            needs("acme:core:${project.version}"),
            more=f"{parent}<build><resources><resource>{filtered}</resource></resources></build>",
        ),
    }
    return write(tmp_path_factory.mktemp("a team"), SOURCES | poms)


def test_a_module_of_a_maven_build(team, no_tool):
    before = sorted(team.rglob("*"))
    with jvm.connect(project=team / "app") as nd4j:
        assert repr(nd4j) == "<ND4J 0.9.1 over py4j, on the CPU in place of nd4j-cuda-8.0>"
        assert nd4j.function("acme.Scoring", "score")(np.ones(2)).tolist() == [[3, 3]]
        text = nd4j.function("acme.Scoring", "text")
        assert [text("/stamp.txt"), text("/plain.txt")] == ["version 7", "as it is"]
        with pytest.raises(Nd4jOpsError, match=r"(?s)Report does not compile:.*Old.java:2.*Gone"):
            nd4j.java_class("acme.Report")
    assert sorted(team.rglob("*")) == before

    no_tool()
    own = gather(team / "app")
    assert not [path for path in own.paths if "cuda" in path.name or "x86" in path.name]
    write(team, {"app/src/main/java/acme/Gone.java": "package acme; class Gone {}"})
    assert (sorted(own.broken), gather(team / "app").broken) == (["acme.Old", "acme.Report"], {})


REWRITE = """import numpy as np
def scan(path, rows=-1):
    pixels = np.frombuffer(path.read_bytes()[54:], np.uint8).reshape(-1, 4)
    return pixels[None, ::rows, 2] / np.float32(255) * 3
def upside_down(path):
    return scan(path, 1)
"""


def bitmap(reds):
    """A BMP of one column. Its rows lie from the bottom up, as blue, green, red and padding."""
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + 4 * len(reds), 54, 40, 1, len(reds), 1, 24)
    return header + b"".join(bytes([9, 9, red, 0]) for red in reversed(reds))


def test_entry_points_are_recorded_and_replayed_with_no_java(team, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"rewrite.py": REWRITE}))
    for name, reds in {"flat": [7, 7], "ramp": [0, 100, 255]}.items():
        Path(f"{name}.bmp").write_bytes(bitmap(reds))
    frames = [pd.DataFrame({"land": [land, "Peru"], "age": [30, 41]}) for land in ("Spain", "Chad")]
    with jvm.connect(project=team / "app") as nd4j:
        scan, risk = (nd4j.function("acme.Entry", name) for name in ("scan", "risk"))
        crosscheck(print, cases=sorted(Path().glob("*.bmp")), against=scan, record="scans.npz")
        crosscheck(len, cases=frames, against=risk, record="risks.npz")
    assert crosscheck(lambda t: t.age * (1 + (t.land == "Spain")), against="risks.npz")
    assert "1 of 2 (1)" in str(crosscheck(lambda t: t.age, against="risks.npz"))

    code = """import sys, nd4jops, rewrite
print(nd4jops.crosscheck(rewrite.scan, against="scans.npz").ok)
print(*(one.x for one in nd4jops.crosscheck(rewrite.upside_down, against="scans.npz").mismatches))
print({"jpype", "numba"} & {*sys.modules})"""
    no_java = {"PATH": "", "JAVA_HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | no_java)
    assert printed.split() == [b"True", b"ramp.bmp", b"set()"]


def test_the_shell_takes_a_project(team, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # It would start every version.
    monkeypatch.setattr(diagnosis, "_version", lambda *given, **more: diagnosis._cpu())
    Path("rewrite.py").write_text("def score(x):\n    return 2 * x")
    np.save("x.npy", np.float32([[1, 2]]))

    def shell(*words):
        return CliRunner().invoke(app, [*words, "--project", str(team / "app")])

    result = shell(
        "check", "rewrite.py:score", "--against", "acme.Scoring.score", "--data", "x.npy"
    )
    assert result.exit_code == 1 and f'project="{team / "app"}"' in result.stdout
    assert "runs on the CPU in place of nd4j-cuda-8.0" in shell("doctor").stdout
    for command in ("run", "port", "pipeline"):
        assert "--project" in CliRunner().invoke(app, [command, "--help"]).stdout


def test_a_current_build_is_used_and_a_changed_pom_is_read(
    with_maven, server, home, monkeypatch, capsys
):
    publish(server, "x.y:lib:1")
    publish(server, "x.y:lib:2")
    source = "src/main/java/A.java"
    project = write(home / "app", {"pom.xml": pom("x.y:app:1", needs("x.y:lib:${env.LIB}"))})
    write(project, {source: "class A {}"})
    monkeypatch.setenv("LIB", "1")
    with zipfile.ZipFile(compiler.compile_jar({Path("A.java"): "class A {}"}, [])) as jar:
        jar.extractall(project / "target/classes")
    assert [path.name for path in gather(project / "pom.xml").paths] == ["classes", "lib-1.jar"]

    os.utime(project / "target/classes/A.class", (1, 1))
    write(project, {source: "class A {} class B {}", "src/main/kotlin/K.kt": "package k\nclass K"})
    monkeypatch.setenv("LIB", "2")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "300")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("nd4jops._java.programs._SECONDS_BETWEEN_LOOKS", 600)  # One look, whole.
    own = gather(project)
    assert f"Opening {project} with Maven: fetching lib-2.jar" in capsys.readouterr().err
    assert own.broken == {"k.K": f"{project / 'src/main/kotlin/K.kt'} is not Java."}
    assert (own.paths[1].name, sorted(own.classes)) == ("lib-2.jar", ["A.class", "B.class"])

    write(project, {"pom.xml": pom("x.y:app:1", needs("x.y:lib"))})
    with pytest.raises(Nd4jOpsError, match=r"Maven failed:\n.*\n.*version' for x.y:lib") as caught:
        gather(project)
    assert str(caught.value).count("\n") <= 3


def test_a_profiles_file_and_a_local_jar_are_watched(tmp_path):
    jar = tmp_path / "lib.jar"
    zipfile.ZipFile(jar, "w").close()
    local = needs("x.y:lib:1", f"<scope>system</scope><systemPath>{jar}</systemPath>")
    profile = "<activation><file><exists>${basedir}/on</exists></file></activation>"
    profile += f"<dependencies>{local}</dependencies>"
    files = {
        "pom.xml": pom("x.y:app:1", more=f"<profiles><profile>{profile}</profile></profiles>"),
        "src/main/java/A.java": "class A {}",
    }
    project = write(tmp_path / "app", files)
    for path in (jar, *project.rglob("*")):
        os.utime(path, (100, 100))
    output = write(project / "target/classes", {"A.class": ""})
    os.utime(output / "A.class", (200, 200))
    assert gather(project).paths == [output]
    (project / "on").touch()
    assert gather(project).paths == [output, jar]
    jar.touch()  # Java copies constants out of it.
    assert output not in gather(project).paths


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two modules, of which one names its encoding, and a function that leaves a build's output."""
    modules = "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    plugin = "<artifactId>maven-compiler-plugin</artifactId>"
    plugin += "<configuration><encoding>KOI8-R</encoding></configuration>"
    plugins = f"<build><plugins><plugin>{plugin}</plugin></plugins></build>"
    poms = {
        "pom.xml": pom("x.y:all:1", more=modules),
        "a/pom.xml": pom("x.y:a:1", needs("x.y:b:1"), more=plugins),
        "b/pom.xml": pom("x.y:b:1"),
    }
    project = write(tmp_path_factory.mktemp("built"), poms)

    def build():
        files = {
            "a/src/main/java/A.java": "class A { int n = B.N; }",
            "a/src/main/java/Spare.java": "class Spare {}",
            "a/src/main/resources/old.txt": "",
            "b/src/main/java/B.java": "class B { static final int N = 1; }",
        }
        for path in write(project, files).glob("*/src/**/"):
            for one in (path, *path.iterdir()):
                os.utime(one, (100, 100))
        outputs = ("b/B.class", "a/old.txt", "a/A.class", "a/Spare.class")
        for name in (one.replace("/", "/target/classes/") for one in outputs):
            os.utime(write(project, {name: ""}) / name, (200, 200))
        return project

    for name in poms:
        os.utime(project / name, (100, 100))
    return build


def rebuild_only_the_constant(project):
    for name in ("b/src/main/java/B.java", "b/target/classes/B.class"):
        (project / name).touch()


def restore_a_backup(project):
    source, made = project / "b/src/main/java/B.java", project / "a/target/classes/Spare.class"
    while source.stat().st_ctime_ns <= made.stat().st_ctime_ns:
        os.utime(source, (50, 50))


@pytest.mark.parametrize(
    "change",
    [
        rebuild_only_the_constant,
        pytest.param(restore_a_backup, marks=pytest.mark.skipif(os.name == "nt", reason="ctime")),
        lambda project: (project / "a/src/main/java/Spare.java").unlink(),
        lambda project: (project / "a/src/main/resources/old.txt").unlink(),
    ],
    ids=["a constant", "a backup", "a deleted class", "a deleted resource"],
)
def test_stale_output_is_not_run(built, change):
    project = built()
    assert project / "a/target/classes" in gather(project).paths
    change(project)
    assert project / "a/target/classes" not in gather(project).paths


def test_the_compiler_plugin_names_the_encoding(built):
    project = built()
    (project / "a/src/main/java/A.java").write_text('class A { String s = "да"; }', "koi8-r")
    with zipfile.ZipFile(gather(project).paths[-1]) as jar:
        assert "да".encode() in jar.read("A.class")


def test_modules_that_one_jvm_cannot_hold(with_maven, server, home):
    modules = "<packaging>pom</packaging><modules><module>1</module><module>2</module></modules>"
    write(home, {"all/pom.xml": pom("x.y:all:1", more=modules)})
    for n in "12":
        publish(server, f"x.y:lib:{n}")
        write(home, {f"all/{n}/pom.xml": pom(f"x.y:app{n}:1", needs(f"x.y:lib:{n}"))})
    with pytest.raises(Nd4jOpsError, match=r"runs with x.y:lib:1, and .* with x.y:lib:2"):
        gather(home / "all")


@pytest.mark.parametrize(
    ("project", "words"),
    [("absent", "does not exist"), (".", "has no pom.xml.*such as .*app"), (["a"], "one project")],
)
def test_what_is_no_project(tmp_path, monkeypatch, project, words):
    monkeypatch.chdir(write(tmp_path, {"app/build.gradle": ""}))
    with pytest.raises(Nd4jOpsError, match=words):
        jvm.connect(project=project)


@pytest.fixture(scope="module")
def gradle():
    """CI's is in GRADLE."""
    for program in (os.environ.get("GRADLE"), ROOT / ".tools/gradle/bin/gradle", "gradle"):
        if found := program and shutil.which(program):
            return Path(found).resolve().parents[1]
    pytest.skip("Gradle is not installed. .ci/gradle installs it.")


@pytest.mark.slow
def test_a_gradle_build(gradle, server, home, monkeypatch):
    monkeypatch.setenv("GRADLE_HOME", str(home / "no gradle"))
    monkeypatch.setenv("GRADLE_USER_HOME", str(home / ".gradle"))
    natives = [f"org.bytedeco:opencv:9:{one}" for one in (jars.host_platform(), "android-arm")]
    for coordinate in ("org.bytedeco:opencv:9", *natives, "org.nd4j:nd4j-cuda-10.1:9", "x.y:api:1"):
        publish(server, coordinate)
    publish(server, "org.bytedeco:opencv-platform:9", *map(needs, natives))
    server.login = "me:sesame"
    files = {
        # A real wrapper would download Gradle.
        "gradlew": f'exec "{gradle}/bin/gradle" "$@"',
        "gradle/wrapper/gradle-wrapper.jar": "",
        "gradle.properties": "repoPassword=sesame",
        "settings.gradle": f"""
            include 'core', 'app'
            def secret = repoPassword
            dependencyResolutionManagement.repositories.maven {{
                url = '{server.url}'
                allowInsecureProtocol = true
                credentials {{ username = 'me'; password = secret }}
            }}""",
        "core/build.gradle": """
            plugins { id 'java-library' }
            dependencies {
                api 'org.bytedeco:opencv-platform:9', 'org.nd4j:nd4j-cuda-10.1:9'
                compileOnly 'x.y:api:1'
                testImplementation 'x.y:absent:1'
            }""",
        "app/build.gradle": """
            plugins { id 'java' }
            dependencies { implementation project(':core'), fileTree('lib') }
            apply from: '../config/stamp.gradle'
            processResources { expand(version: stamp) }""",
        "config/stamp.gradle": "ext.stamp = 7",
        "core/src/main/java/a/Back.java": "package a; public class Back {}",
        "core/src/main/resources/plain.txt": "as it is",
        "app/src/main/java/b/Front.java": "package b; class Front extends a.Back {}",
        "app/src/main/resources/stamp.txt": "version ${version}",
    }
    project = write(home / "a team", files) / "app"
    (project / "lib").mkdir()
    zipfile.ZipFile(project / "lib/local.jar", "w").close()
    own = gather(project)
    stamped, plain, _, *libraries = own.paths
    assert (stamped / "stamp.txt").read_text() == "version 7"
    assert plain == project.parent / "core/src/main/resources"
    fetched = ["opencv-platform-9.jar", f"opencv-9-{jars.host_platform()}.jar", "api-1.jar"]
    assert {path.name for path in libraries} == {*fetched, "local.jar"}
    assert {p.rpartition("/")[2] for p in server.paths if p.endswith(".jar")} == set(fetched)
    assert (sorted(own.classes), own.cuda) == (["a/Back.class", "b/Front.class"], "nd4j-cuda-10.1")
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert gather(project) == own
    write(project.parent, {"config/stamp.gradle": "ext.stamp = findProperty('given') ?: 8"})
    assert (gather(project).paths[0] / "stamp.txt").read_text() == "version 8"
    monkeypatch.setenv("ORG_GRADLE_PROJECT_given", "9")
    assert (gather(project).paths[0] / "stamp.txt").read_text() == "version 9"

    failing = '\nthrow new GradleException("no luck with $repoPassword at https://a:b@c.org/word")'
    write(project.parent, {"core/build.gradle": failing})
    (project.parent / "gradlew").unlink()
    with pytest.raises(Nd4jOpsError, match="no wrapper, and no Gradle"):
        gather(project)
    monkeypatch.setenv("GRADLE_HOME", str(gradle))
    with pytest.raises(Nd4jOpsError, match=r"(?s)build.gradle' line: 2.*no luck") as caught:
        gather(project)
    assert str(caught.value).endswith("no luck with ... at https://c.org")
