"""Opening, saving, relinking and recovering, with the questions that they raise."""

from pathlib import Path

from PyQt6.QtCore import QObject, QSettings, pyqtSignal
from PyQt6.QtWidgets import QInputDialog, QWidget

from siamtrack.errors import CertificateError, InputError, OutputError, SiamtrackError
from siamtrack.files import BusyError, Claim, replacing
from siamtrack.media.demo import demo_clip, write_demo
from siamtrack.media.live import LiveSource
from siamtrack.media.sources import Source, is_live, open_source
from siamtrack.projects.outputs import check_places, weight_files
from siamtrack.projects.project import Project
from siamtrack.projects.project_file import MOST_FRAMES, is_project_file, load_project, save_project
from siamtrack.projects.video import Video, VideoChangedError, VideoMissingError
from siamtrack_gui import dialogs
from siamtrack_gui.autosave import Autosave
from siamtrack_gui.dialogs import CANCEL
from siamtrack_gui.document import Document
from siamtrack_gui.importer import Importer, is_ambiguous, is_annotations
from siamtrack_gui.sessions.base import Session
from siamtrack_gui.sessions.camera import CameraSession
from siamtrack_gui.sessions.video import VideoSession
from siamtrack_gui.tasks import Task

MOST_RECENT = 10
OPEN = "Open as a Video"
VIDEOS = "*.mp4 *.mov *.m4v *.mkv *.webm *.avi *.ts *.mts *.m2ts *.mpg *.wmv *.flv *.gif *.tif"
KINDS = f"Videos and projects ({VIDEOS} {VIDEOS.upper()} *.json);;All files (*)"


class Files(QObject):
    """Whatever fails or is cancelled, the work that was open stays open."""

    session_changed = pyqtSignal()
    recent_changed = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, window: QWidget, document: Document, preferences: QSettings) -> None:
        super().__init__()
        self._window, self._document = window, document
        self._preferences = preferences
        self._home = Path(preferences.fileName()).parent
        self.autosave = Autosave(document, self._home / "autosave")
        self.importer = Importer(window, document)
        self.importer.said.connect(self.said)
        self.session: Session | None = None
        self._claim: Claim | None = None  # on the open project's file

    @property
    def recent(self) -> list[Path]:
        return [Path(name) for name in self._preferences.value("recent", [], list)]

    def set_recent(self, paths: list[Path]) -> None:
        self._preferences.setValue("recent", list(dict.fromkeys(map(str, paths)))[:MOST_RECENT])
        self.recent_changed.emit()

    def choose_file(self) -> None:
        if path := dialogs.choose_file(self._window, "Open", self._last_folder(), KINDS):
            self.open(path)

    def choose_folder(self) -> None:
        if path := dialogs.choose_folder(
            self._window, "Open a folder of images", self._last_folder()
        ):
            self.open(path)

    def choose_camera(self) -> None:
        prompt = "Camera number (0 is the first), or a stream's address:"
        text, accepted = QInputDialog.getText(self._window, "Camera", prompt, text="0")
        if accepted and text.strip():
            self.open(text.strip())

    def open(self, spec: str | Path) -> None:
        if not self.may_close():
            return
        if is_live(spec):
            if isinstance(self.session, CameraSession):
                self._close()  # a camera opens only once at a time
            if live := self._connect(spec):
                video = Video(Path(), live.size, live.fps, MOST_FRAMES, "")
                self._start(Project(video), None, live)
            return
        path = Path(spec).absolute()
        if is_project_file(path):
            opened = self._open_project(path, path)
        else:
            source = self._opening(path).run(lambda: open_source(path))
            self._start(Project(self._opening(path).run(lambda: Video.of(source))), None, source)
            opened = True
        if opened:
            self.set_recent([path, *self.recent])

    def open_demo(self) -> None:
        path = self._home / "demo.mp4"

        def make() -> Project:
            if not path.exists():
                with replacing(path) as temporary:
                    write_demo(temporary)
            _, box = next(demo_clip())
            project = Project.create(path).add_target("ladybird", mode=self._document.settings.mode)
            return project.with_keyframe(1, 0, box or ())

        if self.may_close():
            self._start(Task(self._window, "Making the demo clip").run(make), None)

    def close(self) -> bool:
        if allowed := self.may_close():
            self._close()
        return allowed

    def may_close(self) -> bool:
        if isinstance(self.session, VideoSession):
            self.session.stop()
        if not self._document.unsaved:
            return True
        text = "Your targets and their tracks will be lost if you don't save them."
        answer = dialogs.ask(
            self._window, "Save the project?", text, ["Save", "Don't Save", CANCEL]
        )
        return self.save() if answer == "Save" else answer != CANCEL

    def save(self) -> bool:
        return self._save_to(self._document.path) if self._document.path else self.save_as()

    def save_as(self) -> bool:
        video, own = self._project().video.path, self._document.path
        folder = Path.home() if video.parent == self._home else video.parent
        suggested = own or folder / f"{video.stem}.json"
        path = dialogs.choose_new_file(
            self._window, "Save the project", suggested, "Projects (*.json)"
        )
        agreed = path and (path == own or dialogs.agree_to_replace(self._window, [path]))
        return bool(path and agreed and self._save_to(path))

    def relink(self) -> None:
        document = self._document
        if isinstance(self.session, VideoSession):
            self.session.stop()
        if project := self._relinked(self._project()):
            self._start(project, document.path)
            document.mark_saved(None, document.path)

    def take_dropped(self, paths: list[Path]) -> None:
        """Opens the first video or project, and then imports the annotations."""
        labels = list(filter(is_annotations, paths))
        if path := next((path for path in paths if path not in labels), None):
            before, answer = self.session, OPEN
            if is_ambiguous(path) and isinstance(before, VideoSession):
                answers = [OPEN, "Import as Labels", CANCEL]
                answer = dialogs.ask(self._window, "Open this, or import it?", str(path), answers)
            if answer == OPEN:
                self.open(path)
            elif answer != CANCEL:
                self.importer.run(path)
            if self.session is before:
                return  # the labels may be those of the video that did not open
        if labels and not isinstance(self.session, VideoSession):
            raise InputError(f"open the video that {labels[0].name} belongs to first")
        for path in labels:
            self.importer.run(path)

    def offer_recovery(self) -> bool:
        """Whether work that an earlier run left unsaved is now open."""
        while copy := self.autosave.abandoned():
            try:
                video = self._opening(copy.path).run(lambda: load_project(copy.path, False)).video
            except SiamtrackError as error:
                copy.path.replace(copy.path.with_suffix(".damaged"))
                copy.discard()
                dialogs.tell(self._window, "Unsaved work could not be recovered", str(error), True)
                continue
            text = f"siamtrack did not close properly while you were working on {video.path.name}."
            answer = dialogs.ask(
                self._window, "Recover unsaved work?", text, ["Recover", "Discard", "Later"]
            )
            if answer == "Discard":
                copy.discard()
            elif answer == "Recover" and self._open_project(copy.path, copy.saves_to):
                self.autosave.adopt(copy)
                self._document.mark_saved(None, self._document.path)
                return True
            else:
                copy.release()
                break
        return False

    def toggle_recording(self) -> None:
        session = self.session
        assert isinstance(session, CameraSession)
        if session.recording:
            return session.stop_recording()
        suggested = self._last_folder() / "recording.mp4"
        path = dialogs.choose_new_file(self._window, "Record to", suggested, "Videos (*.mp4)")
        if path and dialogs.agree_to_replace(self._window, [path, path.with_suffix(".json")]):
            session.start_recording(path)
        return None

    def _connect(self, spec: str | Path, certificate: Path | None = None) -> Source | None:
        task = Task(self._window, "Connecting")
        try:
            return task.run(lambda: open_source(spec, certificate=certificate))
        except CertificateError as error:
            answers = ["Choose Its Certificate…", CANCEL]
            if (
                dialogs.ask(self._window, "This camera is not trusted", str(error), answers)
                == CANCEL
            ):
                return None
        kinds = "Certificates (*.pem *.crt *.cer);;All files (*)"
        chosen = dialogs.choose_file(self._window, "Trust", self._last_folder(), kinds)
        return self._connect(spec, chosen) if chosen else None

    def _on_recorded(self, path: Path) -> None:
        self.set_recent([path, *self.recent])
        self.said.emit(f"Saved the recording, with its tracks in {path}")

    def _project(self) -> Project:
        assert self._document.project is not None
        return self._document.project

    def _last_folder(self) -> Path:
        return self.recent[0].parent if self.recent else Path.cwd()

    def _opening(self, path: Path) -> Task:
        return Task(self._window, f"Opening {path.name}")

    def _open_project(self, file: Path, path: Path | None) -> bool:
        """`path` is where it saves to. If another writer has that, it opens as an unnamed copy."""
        claim = busy = None
        try:
            claim = self._claim_on(path) if path and path.exists() else None
        except BusyError as error:
            path, busy = None, error
        except OutputError:
            pass  # its folder is read-only, as saving will say
        try:
            if opened := self._load(file, path):
                self._keep_claim(claim)
                if claim:
                    claim.accept_changes()
        finally:
            self._release_unless_kept(claim)
        if opened and busy:
            dialogs.tell(self._window, "Opened as a copy", f"{busy}. Save this under a new name.")
        return opened

    def _claim_on(self, path: Path) -> Claim:
        held = self._claim
        return held if held and held.path.resolve() == path.resolve() else Claim(path)

    def _keep_claim(self, claim: Claim | None) -> None:
        if self._claim and self._claim is not claim:
            self._claim.close()
        self._claim = claim

    def _release_unless_kept(self, claim: Claim | None) -> None:
        if claim and claim is not self._claim:
            claim.close()

    def _load(self, file: Path, path: Path | None) -> bool:
        stored = self._opening(file).run(lambda: load_project(file, check=False))
        project: Project | None = stored
        try:
            self._opening(file).run(stored.video.check)
        except VideoMissingError as error:
            answer = dialogs.ask(
                self._window, "The video has moved", str(error), ["Locate…", CANCEL]
            )
            project = None if answer == CANCEL else self._relinked(stored)
        except VideoChangedError:
            project = self._relinked(stored, stored.video.path)
        if project:
            self._start(project, path)
            self._document.mark_saved(stored, path)
        return project is not None

    def _relinked(self, project: Project, path: Path | None = None) -> Project | None:
        if path is None:
            title, start = f"Locate {project.video.path.name}", self._last_folder()
            if project.video.path.suffix and not project.video.path.is_dir():
                path = dialogs.choose_file(self._window, title, start, "All files (*)")
            else:
                path = dialogs.choose_folder(self._window, title, start)
        if (chosen := path) is None:
            return None
        try:
            return self._opening(chosen).run(lambda: project.relinked(chosen))
        except VideoChangedError as error:
            text = f"{error}. You can keep the keyframes and track it again."
            answers = ["Locate Another…", "Keep Keyframes", CANCEL]
            answer = dialogs.ask(self._window, "This is a different video", text, answers)
        if answer == "Keep Keyframes":
            return self._opening(chosen).run(lambda: project.relinked(chosen, retrack=True))
        return None if answer == CANCEL else self._relinked(project)

    def _save_to(self, path: Path) -> bool:
        project = self._project()
        inputs = [project.video.path, *weight_files(self._document.settings)]
        check_places([(path, False)], inputs, force=True)
        claim = self._claim_on(path)
        try:
            if claim.changed:
                title = "Replace the changes made by another program?"
                if dialogs.ask(self._window, title, str(path), ["Replace", CANCEL]) == CANCEL:
                    return False
                claim.accept_changes()
            Task(self._window, "Saving").run(lambda: save_project(project, path, claim))
            self._keep_claim(claim)
        finally:
            self._release_unless_kept(claim)
        self._document.mark_saved(project, path)
        self.set_recent([path, *self.recent])
        self.said.emit(f"Saved {path}")
        return True

    def _start(self, project: Project, path: Path | None, source: Source | None = None) -> None:
        source = source or self._opening(project.video.path).run(project.video.open)
        self._stop_session()
        if path is None:
            self._keep_claim(None)
        self._document.open(project, path, source.live)
        if isinstance(source, LiveSource):
            self.session = CameraSession(self._document, source)
            self.session.recorded.connect(self._on_recorded)
        else:
            self.session = VideoSession(self._document, source)
        self.session_changed.emit()

    def _close(self) -> None:
        self._stop_session()
        self._keep_claim(None)
        self._document.open(None)
        self.session_changed.emit()

    def _stop_session(self) -> None:
        session, self.session = self.session, None
        if session:
            Task(self._window, "Closing").run(session.detach())
