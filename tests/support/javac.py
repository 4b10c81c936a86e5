"""What javac and real DL4J make of Java source."""

import os
import subprocess

_RUNNER = """
public class Runner {
    public static void main(String[] args) throws Exception {
        for (String name : args)
            for (java.lang.reflect.Method method : Class.forName(name).getMethods()) {
                if (method.getParameterCount() > 0 || method.getDeclaringClass() == Object.class) continue;
                String text;
                try {
                    Object made = method.invoke(null);
                    text = (String) made.getClass().getMethod("toJson").invoke(made);
                } catch (java.lang.reflect.InvocationTargetException problem) {
                    text = problem.getCause().toString();
                }
                java.nio.file.Files.writeString(java.nio.file.Path.of(name + "." + method.getName() + ".made"), text);
            }
        System.exit(0);
    }
}"""


def built_by_dl4j(jars, files, folder):
    """The JSON that each public static method without parameters gives, or its exception, by `Class.method`."""
    (folder / "Runner.java").write_text(_RUNNER)
    path = os.pathsep.join(map(str, [folder, *jars]))
    compiler = ["javac", "-proc:none", "-nowarn", "-cp", path, "-d", folder, folder / "Runner.java", *files]
    compiled = subprocess.run(compiler, capture_output=True, text=True, check=False)
    assert compiled.returncode == 0, compiled.stderr
    opens = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.lang", "java.nio", "sun.nio.ch")]
    runner = ["java", *opens, "-cp", path, "Runner", *(file.stem for file in files)]
    subprocess.run(runner, cwd=folder, check=True, capture_output=True)
    return {file.stem: file.read_text() for file in folder.glob("*.made")}
