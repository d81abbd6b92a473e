<system version="1">
  <cpu numaid="0" arch="x86_64">
    <pci busid="0000:18:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="0" sm="80"><nvlink target="0000:2a:00.0" count="2" tclass="0x030200"/></gpu>
    </pci>
    <pci busid="0000:2a:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu dev="1" sm="80"><nvlink target="0000:18:00.0" count="4" tclass="0x030200"/></gpu>
    </pci>
  </cpu>
</system>
