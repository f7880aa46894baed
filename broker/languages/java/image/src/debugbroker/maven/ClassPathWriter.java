package debugbroker.maven;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.inject.Inject;
import javax.inject.Named;
import org.apache.maven.AbstractMavenLifecycleParticipant;
import org.apache.maven.MavenExecutionException;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.project.DefaultDependencyResolutionRequest;
import org.apache.maven.project.DependencyResolutionException;
import org.apache.maven.project.DependencyResolutionRequest;
import org.apache.maven.project.MavenProject;
import org.apache.maven.project.ProjectDependenciesResolver;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResolutionException;
import org.eclipse.aether.util.filter.ScopeDependencyFilter;

/**
 * After a build, writes the class path of the module {@code debug.module} to the file {@code debug.result}.
 * Unlike the dependency plugin, an extension needs nothing downloaded.
 */
@Named
public final class ClassPathWriter extends AbstractMavenLifecycleParticipant {
    // Surefire supplies these, so projects do not list them. Each takes the version of the last.
    private static final String[][] JUNIT_PARTS = {
        {"junit-platform-launcher", "junit-platform-commons"},
        {"junit-platform-engine", "junit-platform-commons"},
        {"junit-jupiter-engine", "junit-jupiter-api"},
    };

    private final ProjectDependenciesResolver resolver;
    private final RepositorySystem repositories;

    @Inject
    public ClassPathWriter(ProjectDependenciesResolver resolver, RepositorySystem repositories) {
        this.resolver = resolver;
        this.repositories = repositories;
    }

    @Override
    public void afterSessionEnd(MavenSession session) throws MavenExecutionException {
        if (session.getResult().hasExceptions()) {
            return;
        }
        try {
            File module =
                    new File(session.getUserProperties().getProperty("debug.module")).getCanonicalFile();
            for (MavenProject project : session.getProjects()) {
                if (project.getBasedir().getCanonicalFile().equals(module)) {
                    Files.write(
                            Paths.get(session.getUserProperties().getProperty("debug.result")),
                            String.join(":", classPath(session, project)).getBytes(StandardCharsets.UTF_8));
                }
            }
        } catch (IOException | DependencyResolutionException | ArtifactResolutionException error) {
            throw new MavenExecutionException(error.getMessage(), error);
        }
    }

    private List<String> classPath(MavenSession session, MavenProject project)
            throws DependencyResolutionException, ArtifactResolutionException {
        List<String> entries = new ArrayList<>();
        DependencyResolutionRequest request =
                new DefaultDependencyResolutionRequest(project, session.getRepositorySession());
        if (session.getGoals().contains("test-compile")) {
            entries.add(project.getBuild().getTestOutputDirectory());
        } else {
            request.setResolutionFilter(new ScopeDependencyFilter("test"));
        }
        entries.add(project.getBuild().getOutputDirectory());
        Map<String, Artifact> byName = new LinkedHashMap<>();
        for (Dependency dependency : resolver.resolve(request).getResolvedDependencies()) {
            byName.put(dependency.getArtifact().getArtifactId(), dependency.getArtifact());
            entries.add(dependency.getArtifact().getFile().getPath());
        }
        for (String[] part : JUNIT_PARTS) {
            Artifact kin = byName.get(part[1]);
            if (kin != null && !byName.containsKey(part[0])) {
                Artifact wanted = new DefaultArtifact(kin.getGroupId(), part[0], "jar", kin.getVersion());
                ArtifactRequest fetch =
                        new ArtifactRequest(wanted, project.getRemoteProjectRepositories(), null);
                Artifact found =
                        repositories.resolveArtifact(session.getRepositorySession(), fetch).getArtifact();
                entries.add(found.getFile().getPath());
            }
        }
        return entries;
    }
}
