"""Stands in for systemd on the bus, so that the real logind can open sessions.

Every job succeeds at once and starts nothing. A session's scope stays active
for good, as it does while tmux or mosh-server is left in it.
"""

import itertools

import dbus
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

NAME = "org.freedesktop.systemd1"
PATH = "/org/freedesktop/systemd1"
MANAGER = NAME + ".Manager"


class Manager(dbus.service.FallbackObject):
    numbers = itertools.count(1)

    def finish_soon(self, unit: str) -> str:
        number = next(self.numbers)
        job = f"{PATH}/job/{number}"
        GLib.idle_add(self.JobRemoved, number, job, unit, "done")
        return job

    @dbus.service.signal(MANAGER, signature="uoss")
    def JobRemoved(self, number: int, job: str, unit: str, result: str) -> None:
        pass

    @dbus.service.method(MANAGER)
    def Subscribe(self) -> None:
        pass

    @dbus.service.method(MANAGER, in_signature="ss", out_signature="o")
    def StartUnit(self, unit: str, mode: str) -> str:
        return self.finish_soon(unit)

    @dbus.service.method(MANAGER, in_signature="ssa(sv)a(sa(sv))", out_signature="o")
    def StartTransientUnit(self, unit: str, mode: str, properties: dbus.Array, others: dbus.Array) -> str:
        return self.finish_soon(unit)

    @dbus.service.method(NAME + ".Scope")
    def Abandon(self) -> None:
        pass

    @dbus.service.method(dbus.PROPERTIES_IFACE, in_signature="ss", out_signature="v")
    def Get(self, interface: str, name: str) -> str:
        return "active"


bus = dbus.SystemBus(mainloop=DBusGMainLoop())
manager = Manager(bus, PATH)
owned = dbus.service.BusName(NAME, bus)
GLib.MainLoop().run()
