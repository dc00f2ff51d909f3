"""Shows the pet in a small borderless window that stays on top, can be dragged, and has a menu."""

import time
import tkinter
from collections.abc import Callable

from agentgauge.pet import pictures
from agentgauge.pet.card import Card
from agentgauge.pet.window import monitors, place
from agentgauge.pet.window.monitors import Area
from agentgauge.pet.window.painter import MENU_STYLE, Painter

# Python handles Ctrl-C only when Tk calls it, so this timer runs for a still pet too.
_TICK_MS = 250
_MONITOR_CHECK_MS = 5000


class PetWindow:
    """Raises TclError if there is no display.

    `change` saves new values for keys of `[pet]`, and tells whether it could.
    """

    def __init__(self, change: Callable[[dict[str, bool]], bool]) -> None:
        self._change = change
        self._root = root = tkinter.Tk(className="agentgauge-pet")
        # A window manager reads the style only when the window is mapped.
        root.withdraw()
        root.overrideredirect(True)
        root.resizable(False, False)
        self._painter = Painter(root)
        self._drawn: tuple[Card, int] | None = None
        # The window returns to the wanted place when a monitor that had gone comes back.
        self._wanted = place.load()
        self._at: place.Point | None = None
        self._grip: place.Point | None = None
        self._is_covered = False
        self._is_still = tkinter.BooleanVar(root)
        self._menu = self._make_menu()
        self._bind()

    def run(self, latest: Callable[[], Card | None], should_close: Callable[[], bool]) -> None:
        """Appears with the first card, and returns once it is hidden or `should_close` is true."""

        def tick() -> None:
            self._root.after(_TICK_MS, tick)
            if should_close():
                self._root.quit()
            elif card := latest():
                self._draw(card)
                self._stay_on_top()

        self._root.after(0, tick)
        self._root.mainloop()

    def close(self) -> None:
        self._root.destroy()

    def _make_menu(self) -> tkinter.Menu:
        menu = tkinter.Menu(self._root, tearoff=False)
        menu.add_command(state="disabled")
        menu.add_command(state="disabled")
        menu.add_separator()
        menu.add_checkbutton(label="Keep still", variable=self._is_still, command=self._set_still)
        menu.add_command(label="Turn the pet off", command=self._turn_off)
        menu.add_command(label="Hide", command=self._root.quit)
        return menu

    def _bind(self) -> None:
        root, canvas = self._root, self._painter.canvas
        system = root.tk.call("tk", "windowingsystem")
        if system == "aqua":
            root.event_add("<<ContextMenu>>", "<Control-Button-1>")
            root.createcommand("::tk::mac::Quit", root.quit)
            # The number of the right button depends on Tk's version here, and this stands for it.
            canvas.bind("<<ContextMenu>>", self._open_menu)
        else:
            # At a screen's edge the menu opens under the pointer, where a release would choose.
            canvas.bind("<ButtonRelease-3>", self._open_menu)
        if system == "x11":
            canvas.bind("<Visibility>", self._note_cover)
            self._menu.configure(MENU_STYLE)
        canvas.bind("<ButtonPress-1>", self._press)
        canvas.bind("<B1-Motion>", self._drag)
        canvas.bind("<ButtonRelease-1>", self._release)
        root.protocol("WM_DELETE_WINDOW", root.quit)

    def _draw(self, card: Card) -> None:
        beat = int(time.monotonic() * 1000 / pictures.FRAME_MS[card.mood])
        frame = beat % 2 if card.is_animated else 0
        before, self._drawn = self._drawn, (card, frame)
        if before == self._drawn:
            return
        self._painter.draw(card, frame)
        if before is None or before[0] != card:
            # No title is shown, but screen readers and scripts can read it.
            self._root.title(f"agentgauge pet: {card.mood}, {card.working}, {card.waiting}")
        if before is None:
            self._watch_monitors()
            self._root.deiconify()
            self._root.attributes("-topmost", True)

    def _note_cover(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        self._is_covered = str(event.state) != "VisibilityUnobscured"

    def _stay_on_top(self) -> None:
        """On X11 `-topmost` is a request to the window manager, which never sees this window."""
        if self._is_covered and not self._menu.winfo_ismapped():
            self._root.lift()

    def _watch_monitors(self) -> None:
        self._root.after(_MONITOR_CHECK_MS, self._watch_monitors)
        if self._grip is None:
            self._move_on_screen()

    def _move_on_screen(self) -> None:
        whole = Area(0, 0, self._root.winfo_screenwidth(), self._root.winfo_screenheight())
        self._move(place.on_screen(self._wanted, self._painter.size, monitors.areas() or [whole]))

    def _move(self, point: place.Point) -> None:
        if point != self._at:
            self._at = point
            # A negative number needs the plus too, or Tk measures it from the opposite edge.
            self._root.geometry(f"+{point[0]}+{point[1]}")

    def _press(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        if self._at and not self._painter.is_on_menu_button(event.x, event.y):
            self._grip = event.x_root - self._at[0], event.y_root - self._at[1]

    def _drag(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        if self._grip:
            self._move((event.x_root - self._grip[0], event.y_root - self._grip[1]))

    def _release(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        if self._grip and self._at:
            self._grip, self._wanted = None, self._at
            self._move_on_screen()
            self._wanted = self._at
            place.save(self._at)
        elif self._painter.is_on_menu_button(event.x, event.y):
            self._open_menu(event)

    def _open_menu(self, event: "tkinter.Event[tkinter.Canvas]") -> None:
        if self._drawn:
            card = self._drawn[0]
            self._menu.entryconfigure(0, label=card.title)
            self._menu.entryconfigure(1, label=card.problem or card.energy)
            self._is_still.set(not card.is_animated)
            self._menu.tk_popup(event.x_root, event.y_root)

    def _turn_off(self) -> None:
        if self._change({"enabled": False}):
            self._root.quit()

    def _set_still(self) -> None:
        self._change({"animate": not self._is_still.get()})
